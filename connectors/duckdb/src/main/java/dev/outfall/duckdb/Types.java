package dev.outfall.duckdb;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Special;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.sink.Preview;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.SqlText;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Maps DuckDB's types to column types and back. One without a counterpart travels as its text. */
final class Types {
  private static final FieldNote DECLARED = FieldNote.typeIn("duckdb");
  private static final Pattern DECIMAL = Pattern.compile("DECIMAL\\((\\d+),(\\d+)\\)");
  private static final String QUOTED = "'[^']*'|\"[^\"]*\"";
  // A note may hold anything. Outside its quotes, this leaves no room for a statement or a comment.
  private static final String TYPE = "[A-Z_]+( WITH TIME ZONE|\\([\\w ,()\\[\\]]*\\))?(\\[\\d*])*";

  private static final Pattern MEMBER =
      Pattern.compile("(?s)((?:\"[^\"]*\")++|[^\\s(\"]++) (?!WITH )(.+)");
  // Arrow's C interface takes 64 levels, of which a map needs two. What lies deeper is text.
  private static final int MAX_DEPTH = 30;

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
      case LIST, STRUCT, MAP -> List.of();
      case TIMESTAMP -> List.of("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS");
      case INSTANT -> List.of("TIMESTAMP WITH TIME ZONE");
    };
  }

  static Field field(String name, String declared, boolean nullable) {
    return field(name, declared, nullable, MAX_DEPTH);
  }

  private static Field field(String name, String declared, boolean nullable, int levels) {
    Field nested = levels == 0 ? null : nested(name, declared, nullable, levels - 1);
    if (nested != null) {
      return DECLARED.on(nested, declared);
    }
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

  /** A struct whose fields have no names is none. */
  private static @Nullable Field nested(
      String name, String declared, boolean nullable, int levels) {
    if (declared.endsWith("]")) {
      return ColumnType.list(
          name,
          field("", declared.substring(0, declared.lastIndexOf('[')), true, levels),
          nullable);
    } else if (declared.startsWith("MAP(")) {
      List<SqlText> parts = Lexer.STANDARD.read(declared).parts();
      return ColumnType.map(
          name,
          field("", parts.get(0).text(), true, levels),
          field("", parts.get(1).text(), true, levels),
          nullable);
    } else if (!declared.startsWith("STRUCT(")) {
      return null;
    }
    List<Field> fields = new ArrayList<>();
    for (SqlText part : Lexer.STANDARD.read(declared).parts()) {
      Matcher member = MEMBER.matcher(part.text());
      if (!member.matches()) {
        return null;
      }
      fields.add(field(SqlText.unquote(member.group(1)), member.group(2), true, levels));
    }
    return ColumnType.struct(name, fields, nullable);
  }

  /** Returns the type that holds exactly the field's values. */
  static String plain(Field field) {
    return spelled(field, Types::plainLeaf);
  }

  /** Whether a declared type is that one. DuckDB quotes only the names that need it. */
  static boolean isPlain(String declared, Field field) {
    return declared.replace("\"", "").equals(plain(field).replace("\"", ""));
  }

  /** Returns the type in which Arrow brings the field's values. */
  static String inArrow(Field field) {
    return spelled(
        field,
        leaf ->
            switch (ColumnType.of(leaf)) {
              case UUID -> "BLOB";
              case JSON -> "VARCHAR";
              default -> plainLeaf(leaf);
            });
  }

  static boolean hasNanoseconds(Field field) {
    return Nesting.leaves(field).stream().anyMatch(leaf -> declare(leaf).equals("TIMESTAMP_NS"));
  }

  /** Returns the plain type, but with nanoseconds where the source has them. */
  static String withNanoseconds(Field field) {
    return spelled(field, leaf -> hasNanoseconds(leaf) ? "TIMESTAMP_NS" : plainLeaf(leaf));
  }

  private static String spelled(Field field, Function<Field, String> leaves) {
    List<Field> inner = ColumnType.children(field);
    return switch (ColumnType.of(field)) {
      case LIST -> spelled(inner.get(0), leaves) + "[]";
      case MAP ->
          "MAP(" + spelled(inner.get(0), leaves) + ", " + spelled(inner.get(1), leaves) + ")";
      case STRUCT ->
          inner.stream()
              .map(each -> Sql.quote(each.getName()) + " " + spelled(each, leaves))
              .collect(joining(", ", "STRUCT(", ")"));
      default -> leaves.apply(field);
    };
  }

  private static String plainLeaf(Field field) {
    return field.getType() instanceof ArrowType.Decimal decimal
        ? "DECIMAL(" + decimal.getPrecision() + "," + decimal.getScale() + ")"
        : names(ColumnType.of(field)).get(0);
  }

  /** Returns the type of a new column. */
  static String declare(Field field) {
    return DECLARED
        .of(field)
        .filter(type -> type.replaceAll(QUOTED, "").matches(TYPE))
        .orElse(plain(field));
  }

  /** Whether it holds a UNION or a VARIANT, in which each value has a type of its own. */
  static boolean isMixed(Field field) {
    return declare(field).replaceAll(QUOTED, "").matches(".*\\b(UNION\\(|VARIANT\\b(?! )).*");
  }

  /** Returns the definitions of columns that are added, which take NULL. */
  static List<String> columns(List<Field> fields) {
    return fields.stream().map(field -> Sql.quote(field.getName()) + " " + declare(field)).toList();
  }

  static Preview.Form form(Field field, String declared) {
    boolean asText = declared.equals("VARCHAR") && ColumnType.of(field) != ColumnType.TEXT;
    return asText ? Preview.Form.of(declared, "text") : Preview.Form.of(declared);
  }

  /** Returns a value in another type, or NULL. Only the user can say how text spells bytes. */
  static String cast(String value, String from, String to) {
    return "TRY(TRY_CAST(%s AS %s))"
        .formatted(from.equals("BLOB") == to.equals("BLOB") ? value : "NULL", to);
  }

  /** Copies a value between DuckDB and Outfall, which have different bits for -infinity. */
  static void copy(Column from, int row, ColumnBuilder to, boolean intoDuckdb) {
    int width = from.type().width();
    if (from.isNull(row)) {
      to.putNull();
    } else if (from.type().isNested()) {
      boolean struct = from.type() == ColumnType.STRUCT;
      for (int i = 0; i < from.children().size(); i++) {
        for (int at = struct ? row : from.offset(row),
                end = struct ? row + 1 : from.offset(row + 1);
            at < end;
            at++) {
          copy(from.children().get(i), at, to.child(i), intoDuckdb);
        }
      }
      to.endValue();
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
