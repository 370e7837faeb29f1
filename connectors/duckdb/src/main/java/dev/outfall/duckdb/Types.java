package dev.outfall.duckdb;

import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Special;
import dev.outfall.api.sink.Preview;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Maps DuckDB's types to column types and back. One without a counterpart travels as its text. */
final class Types {
  private static final FieldNote DECLARED = FieldNote.typeIn("duckdb");
  private static final Pattern DECIMAL = Pattern.compile("DECIMAL\\((\\d+),(\\d+)\\)");
  // A note may hold anything. Outside its quotes, this leaves no room for a statement or a comment.
  private static final String TYPE = "[A-Z_]+( WITH TIME ZONE|\\([\\w ,()\\[\\]]*\\))?(\\[\\d*])*";

  private Types() {}

  /** Returns the type in which Arrow brings a column's values, and then others that it holds. */
  private static List<String> names(ColumnType type) {
    return switch (type) {
      case BOOLEAN, UUID, DATE, TIME, JSON -> List.of(type.name());
      case INT16 -> List.of("SMALLINT", "TINYINT", "UTINYINT");
      case INT32 -> List.of("INTEGER", "USMALLINT");
      case INT64 -> List.of("BIGINT", "UINTEGER");
      case FLOAT32 -> List.of("FLOAT");
      case FLOAT64 -> List.of("DOUBLE");
      case TEXT, DECIMAL -> List.of("VARCHAR");
      case NUMBER -> List.of("VARCHAR", "HUGEINT", "UHUGEINT", "BIGNUM");
      case BINARY -> List.of("BLOB");
      case TIMESTAMP -> List.of("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS");
      case INSTANT -> List.of("TIMESTAMP WITH TIME ZONE");
    };
  }

  static Field field(String name, String declared, boolean nullable) {
    Matcher decimal = DECIMAL.matcher(declared.equals("UBIGINT") ? "DECIMAL(20,0)" : declared);
    ColumnType type =
        Stream.of(ColumnType.values())
            .filter(each -> !declared.equals("VARCHAR") && names(each).contains(declared))
            .findFirst()
            .orElse(ColumnType.TEXT);
    return DECLARED.on(
        decimal.matches()
            ? ColumnType.decimal(
                name,
                Integer.parseInt(decimal.group(1)),
                Integer.parseInt(decimal.group(2)),
                nullable)
            : type.field(name, nullable),
        declared);
  }

  /** Returns the type that holds exactly the field's values. */
  static String plain(Field field) {
    return field.getType() instanceof ArrowType.Decimal decimal
        ? "DECIMAL(" + decimal.getPrecision() + "," + decimal.getScale() + ")"
        : names(ColumnType.of(field)).get(0);
  }

  /** Returns the type of a new column. */
  static String declare(Field field) {
    return DECLARED
        .of(field)
        .filter(type -> type.replaceAll(Definition.QUOTED, "").matches(TYPE))
        .orElse(plain(field));
  }

  static Preview.Form form(Field field, String declared) {
    boolean asText = declared.equals("VARCHAR") && ColumnType.of(field) != ColumnType.TEXT;
    return asText ? Preview.Form.of(declared, "text") : Preview.Form.of(declared);
  }

  /** Returns a value in another type, or NULL. Only the user can say how text spells bytes. */
  static String cast(String value, String from, String to) {
    return "TRY_CAST(%s AS %s)"
        .formatted(from.equals("BLOB") == to.equals("BLOB") ? value : "NULL", to);
  }

  /** Copies a value between DuckDB and Outfall, which have different bits for -infinity. */
  static void copy(Column from, int row, ColumnBuilder to, boolean intoDuckdb) {
    int width = from.type().width();
    if (from.isNull(row)) {
      to.putNull();
    } else if (width == 0) {
      to.putBoolean(from.getBoolean(row));
    } else if (from.type() == ColumnType.DECIMAL) {
      to.putDecimal(from.getDecimalHigh(row), from.getDecimalLow(row));
    } else if (width < 0 || from.type() == ColumnType.UUID) {
      to.putBytes(from.getBytes(row), 0, from.length(row));
    } else if (from.special(row) == (intoDuckdb ? Special.NEGATIVE_INFINITY : Special.ZERO_DATE)) {
      to.putSpecial(intoDuckdb ? Special.ZERO_DATE : Special.NEGATIVE_INFINITY);
    } else {
      to.putBits(from.getLong(row));
    }
  }
}
