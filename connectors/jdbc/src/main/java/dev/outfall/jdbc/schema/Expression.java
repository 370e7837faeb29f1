package dev.outfall.jdbc.schema;

import java.util.List;
import java.util.stream.Stream;

/**
 * A default, a check or a generated value, as far as all dialects can say it.
 *
 * @param text a literal's value, a column's name, or an operator
 */
public record Expression(Kind kind, String text, List<Expression> operands) {
  public enum Kind {
    NULL,
    BOOLEAN,
    NUMBER,
    TEXT,
    /** Its text is hexadecimal. */
    BYTES,
    COLUMN,
    /** AND or OR. */
    LOGIC,
    NOT,
    COMPARISON,
    IS_NULL,
    IN,
    LIKE,
    ARITHMETIC,
    /** Conditions and results in turn, and then the result for none. */
    CASE,
    /** A cast that changes no text, or no number. */
    AS_TEXT,
    AS_NUMBER,
    /** It is NULL if any operand is. */
    CONCAT,
    COALESCE,
    NULLIF,
    ABS,
    ROUND,
    /** In characters. */
    LENGTH,
    LOWER,
    UPPER,
    TRIM,
    /** In the session's time zone. */
    NOW,
    NOW_IN_UTC,
    TODAY,
    NEW_UUID,
    /** Something that has no counterpart here. */
    UNKNOWN
  }

  static final Expression UNKNOWN = leaf(Kind.UNKNOWN, "");

  public static Expression leaf(Kind kind, String text) {
    return new Expression(kind, text, List.of());
  }

  static Expression of(Kind kind, String text, Expression... operands) {
    return new Expression(kind, text, List.of(operands));
  }

  /** Returns this and all that is within it. */
  public Stream<Expression> all() {
    return Stream.concat(Stream.of(this), operands.stream().flatMap(Expression::all));
  }
}
