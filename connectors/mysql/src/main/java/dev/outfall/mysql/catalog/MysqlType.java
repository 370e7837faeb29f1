package dev.outfall.mysql.catalog;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Widening;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A column's type, alike whether the catalog, a result or the log told of it.
 *
 * @param size in characters, bytes, bits or digits, as it is declared; 1 for {@code tinyint(1)}
 * @param collation empty unless it holds text, and where DDL has left it to the table
 */
public record MysqlType(
    Kind kind, int size, int scale, boolean unsigned, List<String> labels, String collation) {
  public static final FieldNote NOTE = FieldNote.typeIn("mysql");
  private static final int DIGITS_OF_64_BITS = 20;
  private static final int BITS_OF_A_FLOAT = 24;

  public static MysqlType of(Kind kind, int size) {
    return new MysqlType(kind, size, 0, false, List.of(), "");
  }

  /** Drops what only the catalog tells, such as a width for display or the sort of a geometry. */
  public static MysqlType of(Declared declared) {
    Kind kind = declared.kind();
    int first = declared.number(0);
    int size =
        switch (kind) {
          case TINYINT -> first == 1 ? 1 : 0;
          case DECIMAL -> first == 0 ? 10 : first;
          case BIT, CHAR, BINARY -> declared.numbers().isEmpty() ? 1 : first;
          case VARCHAR, VARBINARY, DATETIME, TIMESTAMP, TIME, VECTOR -> first;
          default -> 0;
        };
    boolean doubled =
        kind == Kind.FLOAT && declared.numbers().size() == 1 && first > BITS_OF_A_FLOAT;
    return new MysqlType(
        doubled ? Kind.DOUBLE : kind,
        size,
        kind == Kind.DECIMAL ? declared.number(1) : 0,
        !declared.sign().isEmpty() && kind.family == Kind.Family.INTEGER,
        declared.labels(),
        declared.collation());
  }

  /** Reads what {@link #toString} wrote. */
  public static MysqlType parse(String text) {
    return of(Declared.parse(text).orElseThrow(() -> new IllegalArgumentException(text)));
  }

  public MysqlType collated(String name) {
    String own = kind.collates() ? name : "";
    return new MysqlType(kind, size, scale, unsigned, labels, own);
  }

  /**
   * The catalog spells labels in utf8mb3, with "?" for each character that it lacks. So a column
   * with either counts as text.
   */
  public MysqlType asListed() {
    boolean unsure =
        labels.stream()
            .flatMapToInt(String::codePoints)
            .anyMatch(c -> c == '?' || !Character.isBmpCodePoint(c));
    return unsure ? of(Kind.TEXT, 0).collated(collation) : this;
  }

  public String charset() {
    return Charsets.ofCollation(collation.isEmpty() ? "utf8mb4" : collation);
  }

  /** Returns the field in which its values travel. */
  public Field field(String name, boolean nullable, boolean asText) {
    Field field = asText ? ColumnType.TEXT.field(name, nullable) : bare(name, nullable);
    if (kind == Kind.CHAR || kind == Kind.VARCHAR) {
      field = FieldNote.MAX_LENGTH.on(field, Integer.toString(size));
    }
    return FieldNote.CAPACITY.on(NOTE.on(field, toString()), capacity());
  }

  /** Whether its field takes each value of another type in that one's own form. */
  public boolean covers(MysqlType other) {
    Field wide = field("", true, false);
    Field narrow = other.field("", true, false);
    return ColumnType.of(wide) == ColumnType.of(narrow)
        && scale == other.scale
        && Widening.holds(wide, narrow);
  }

  /** Whether the values that a column held read differently once it has this wider type. */
  public boolean respells(MysqlType before) {
    return (kind == Kind.CHAR && before.kind != Kind.CHAR)
        || (kind == Kind.BINARY && !equals(before))
        || (kind == Kind.TIME && size != before.size)
        || (kind.hasLabels() && !startsWithLabelsOf(before));
  }

  @Override
  public String toString() {
    String sized =
        kind.hasLabels()
            ? labels.stream().map(MysqlType::quoted).collect(joining(",", "(", ")"))
            : kind == Kind.DECIMAL
                ? "(" + size + "," + scale + ")"
                : size > 0 || kind.hasLength() ? "(" + size + ")" : "";
    return kind
        + sized
        + (unsigned ? " unsigned" : "")
        + (collation.isEmpty() ? "" : " CHARACTER SET " + charset() + " COLLATE " + collation);
  }

  private Field bare(String name, boolean nullable) {
    if ((kind == Kind.BIGINT && unsigned) || (kind == Kind.BIT && size == Long.SIZE)) {
      return ColumnType.decimal(name, DIGITS_OF_64_BITS, 0, nullable);
    } else if (kind == Kind.DECIMAL && ColumnType.isDecimal(size, scale)) {
      return ColumnType.decimal(name, size, scale, nullable);
    }
    ColumnType type =
        switch (kind) {
          case TINYINT, YEAR -> ColumnType.INT16;
          case SMALLINT -> unsigned ? ColumnType.INT32 : ColumnType.INT16;
          case MEDIUMINT -> ColumnType.INT32;
          case INT -> unsigned ? ColumnType.INT64 : ColumnType.INT32;
          case BIGINT, BIT -> ColumnType.INT64;
          case DECIMAL -> ColumnType.NUMBER;
          case FLOAT -> ColumnType.FLOAT32;
          case DOUBLE -> ColumnType.FLOAT64;
          case DATE -> ColumnType.DATE;
          case DATETIME -> ColumnType.TIMESTAMP;
          case TIMESTAMP -> ColumnType.INSTANT;
          case JSON -> ColumnType.JSON;
          case UUID -> ColumnType.UUID;
          // A TIME is a span of up to 838 hours either way, which no time of day holds.
          default -> kind.holdsBytes() ? ColumnType.BINARY : ColumnType.TEXT;
        };
    return type.field(name, nullable);
  }

  private String capacity() {
    int bits = Byte.SIZE * kind.width;
    long length = kind.hasLength() ? size : kind.hasLabels() ? 0 : (1L << bits) - 1;
    int repertoire = List.of("utf8mb3", "utf8mb4").indexOf(charset()) + 1;
    return switch (kind.family) {
      case INTEGER -> "integer:" + (unsigned ? "0," + bits : (bits - 1) + "," + (bits - 1));
      case TEXT, LABELS ->
          "text:%d,%d,%d"
              .formatted(length, repertoire, kind.hasLabels() ? labels.size() : Integer.MAX_VALUE);
      case BYTES, OPAQUE -> "bytes:" + length;
      case YEAR, BIT, DECIMAL, FLOAT, JSON, MOMENT, TIME, PRINTED ->
          kind + ":" + (size - scale) + "," + scale;
    };
  }

  private boolean startsWithLabelsOf(MysqlType before) {
    return kind == before.kind && Collections.indexOfSubList(labels, before.labels) == 0;
  }

  /** Spells a label as the catalog does. */
  private static String quoted(String label) {
    String escaped =
        label.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r").replace("\0", "\\0");
    return "'" + escaped.replace("'", "''") + "'";
  }
}
