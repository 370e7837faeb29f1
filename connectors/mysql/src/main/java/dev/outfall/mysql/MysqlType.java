package dev.outfall.mysql;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Widening;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A column's type, alike whether the catalog, a result or the log told of it.
 *
 * @param size in characters, bytes, bits or digits, as it is declared; 1 for {@code tinyint(1)}
 * @param collation empty unless it holds text, and where DDL has left it to the table
 */
record MysqlType(
    Kind kind, int size, int scale, boolean unsigned, List<String> labels, String collation) {
  private static final FieldNote DECLARED = FieldNote.typeIn("mysql");
  private static final String COLLATE = " COLLATE ";
  private static final int DIGITS_OF_64_BITS = 20;
  private static final int BITS_OF_A_FLOAT = 24;

  static MysqlType of(Kind kind, int size) {
    return new MysqlType(kind, size, 0, false, List.of(), "");
  }

  /** Reads a type, and leaves what follows it. It is empty for one that is not known here. */
  static Optional<MysqlType> read(Tokens sql) {
    Tokens.Token name = sql.next();
    Optional<Kind> named = Kind.named(name.text());
    sql.skip("PRECISION");
    if (named.isEmpty() || sql.peek().is("VARYING")) {
      return Optional.empty();
    }
    Kind kind = named.get();
    List<String> arguments = sql.bracketed().list().stream().map(a -> a.next().text()).toList();
    boolean unsigned = false;
    while (sql.peek().is("SIGNED", "UNSIGNED", "ZEROFILL")) {
      unsigned |= !sql.next().is("SIGNED");
    }
    if (kind.hasLabels()) {
      return Optional.of(new MysqlType(kind, 0, 0, false, arguments, ""));
    } else if (!arguments.stream().allMatch(number -> number.matches("[0-9]{1,9}"))) {
      return Optional.empty();
    }
    int first = arguments.isEmpty() ? -1 : Integer.parseInt(arguments.get(0));
    int size =
        switch (kind) {
          case TINYINT -> first == 1 || name.is("BOOL", "BOOLEAN") ? 1 : 0;
          case DECIMAL -> first <= 0 ? 10 : first;
          case BIT, CHAR, BINARY -> first < 0 ? 1 : first;
          case VARCHAR, VARBINARY, DATETIME, TIMESTAMP, TIME, VECTOR -> Math.max(0, first);
          default -> 0;
        };
    boolean exact = kind == Kind.DECIMAL && arguments.size() > 1;
    boolean doubled = kind == Kind.FLOAT && arguments.size() == 1 && first > BITS_OF_A_FLOAT;
    return Optional.of(
        new MysqlType(
            doubled ? Kind.DOUBLE : kind,
            size,
            exact ? Integer.parseInt(arguments.get(1)) : 0,
            unsigned && kind.family == Kind.Family.INTEGER,
            List.of(),
            ""));
  }

  /** Reads what {@link #toString} wrote. */
  static MysqlType parse(String declared) {
    Tokens sql = Tokens.of(declared);
    MysqlType type = read(sql).orElseThrow(() -> new IllegalArgumentException(declared));
    int collation = declared.lastIndexOf(COLLATE) + COLLATE.length();
    return sql.hasMore() ? type.collated(declared.substring(collation)) : type;
  }

  MysqlType collated(String name) {
    String own = kind.family == Kind.Family.TEXT ? name : "";
    return new MysqlType(kind, size, scale, unsigned, labels, own);
  }

  String charset() {
    return Charsets.ofCollation(collation.isEmpty() ? "utf8mb4" : collation);
  }

  /** Returns the field in which its values travel. */
  Field field(String name, boolean nullable, boolean asText) {
    Field field = asText ? ColumnType.TEXT.field(name, nullable) : bare(name, nullable);
    if (kind == Kind.CHAR || kind == Kind.VARCHAR) {
      field = FieldNote.MAX_LENGTH.on(field, Integer.toString(size));
    }
    return FieldNote.CAPACITY.on(DECLARED.on(field, toString()), capacity());
  }

  /** Whether its field takes each value of another type in that one's own form. */
  boolean covers(MysqlType other) {
    Field wide = field("", true, false);
    Field narrow = other.field("", true, false);
    return ColumnType.of(wide) == ColumnType.of(narrow)
        && scale == other.scale
        && Widening.holds(wide, narrow);
  }

  /** Whether the values that a column held read differently once it has this wider type. */
  boolean respells(MysqlType before) {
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
        + (collation.isEmpty() ? "" : " CHARACTER SET " + charset() + COLLATE + collation);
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
          default -> kind.family == Kind.Family.BYTES ? ColumnType.BINARY : ColumnType.TEXT;
        };
    return type.field(name, nullable);
  }

  private String capacity() {
    int bits = Byte.SIZE * kind.width;
    long length = kind.hasLength() ? size : kind.hasLabels() ? 0 : (1L << bits) - 1;
    int repertoire = List.of("utf8mb3", "utf8mb4").indexOf(charset()) + 1;
    return switch (kind.family) {
      case INTEGER -> "integer:" + (unsigned ? "0," + bits : (bits - 1) + "," + (bits - 1));
      case TEXT ->
          "text:%d,%d,%d"
              .formatted(length, repertoire, kind.hasLabels() ? labels.size() : Integer.MAX_VALUE);
      case BYTES -> "bytes:" + length;
      case CLOCK, OWN -> kind + ":" + (size - scale) + "," + scale;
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
