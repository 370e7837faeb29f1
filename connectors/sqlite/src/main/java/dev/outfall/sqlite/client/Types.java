package dev.outfall.sqlite.client;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.jdbc.Sql;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** The mapping between declared types and column types, in both directions. */
public final class Types {
  public static final FieldNote DECLARED = FieldNote.typeIn("sqlite");

  /** A double tells apart all decimals of this many digits. */
  public static final int DIGITS_OF_A_DOUBLE = 15;

  // A new column is declared with the first name. TEXT in a name stops SQLite from converting.
  private static final Map<ColumnType, List<String>> NAMES =
      Map.ofEntries(
          names(ColumnType.BOOLEAN, "BOOLEAN", "BOOL"),
          names(ColumnType.INT16, "SMALLINT", "INT2"),
          names(ColumnType.INT32, "INT4"),
          names(ColumnType.INT64, "INTEGER", "INT", "BIGINT"),
          names(ColumnType.FLOAT32, "FLOAT4"),
          names(ColumnType.FLOAT64, "REAL", "DOUBLE", "FLOAT"),
          names(ColumnType.NUMBER, "DECIMAL_TEXT", "NUMERIC", "DECIMAL"),
          names(ColumnType.TEXT, "TEXT", "VARCHAR", "NVARCHAR", "CHAR", "NCHAR"),
          names(ColumnType.JSON, "JSON_TEXT", "JSON"),
          names(ColumnType.BINARY, "BLOB"),
          names(ColumnType.UUID, "UUID_TEXT", "UUID"),
          names(ColumnType.DATE, "DATE"),
          names(ColumnType.TIME, "TIME"),
          names(ColumnType.TIMESTAMP, "DATETIME", "TIMESTAMP"),
          names(ColumnType.INSTANT, "TIMESTAMPTZ"));
  private static final Pattern BYTES =
      Pattern.compile("(?i)(\\w*blob|(var)?binary|bytea) ?(\\(.*\\))?");
  private static final Pattern SHAPE =
      Pattern.compile("(\\w+) ?(?:\\( ?([0-9]{1,7}) ?(?:, ?([0-9]{1,7}) ?)?\\))?");

  private Types() {}

  /** Returns the field that a declared type promises, if it promises any. */
  public static Optional<Field> field(String name, String declared, boolean nullable) {
    Matcher shape = SHAPE.matcher(declared);
    Optional<ColumnType> named = shape.matches() ? named(shape.group(1)) : Optional.empty();
    if (named.isEmpty()) {
      return byAffinity(declared).map(type -> type.field(name, nullable));
    }
    int size = shape.group(2) == null ? 0 : Integer.parseInt(shape.group(2));
    int scale = shape.group(3) == null ? 0 : Integer.parseInt(shape.group(3));
    if (named.get() == ColumnType.NUMBER && ColumnType.isDecimal(size, scale)) {
      return Optional.of(ColumnType.decimal(name, size, scale, nullable));
    }
    Field field = named.get().field(name, nullable);
    boolean bounded = named.get() == ColumnType.TEXT && size > 0;
    return Optional.of(bounded ? FieldNote.MAX_LENGTH.on(field, Integer.toString(size)) : field);
  }

  /** Also knows other systems' names, which a schema that was ported keeps. */
  public static boolean isForBytes(String declared) {
    return BYTES.matcher(declared).matches();
  }

  /** Returns the SQL for the type of a new column. */
  public static String declare(Field field, boolean soleKey) {
    ColumnType type = ColumnType.of(field);
    boolean whole =
        type == ColumnType.INT16 || type == ColumnType.INT32 || type == ColumnType.INT64;
    Optional<String> kept = DECLARED.of(field);
    if (kept.isPresent()) {
      // A sole key that is declared INTEGER becomes the row id, which holds nothing else.
      boolean rowId = soleKey && kept.get().equalsIgnoreCase("INTEGER");
      return rowId && !whole ? "INT" : asSql(kept.get());
    }
    if (field.getType() instanceof ArrowType.Decimal decimal) {
      String name = decimal.getPrecision() <= DIGITS_OF_A_DOUBLE ? "NUMERIC" : "DECIMAL_TEXT";
      return name + "(" + decimal.getPrecision() + "," + decimal.getScale() + ")";
    }
    Optional<String> length = FieldNote.MAX_LENGTH.of(field);
    if (type == ColumnType.TEXT && length.isPresent()) {
      return asSql("VARCHAR(" + length.get() + ")");
    }
    return requireNonNull(NAMES.get(whole && soleKey ? ColumnType.INT64 : type)).get(0);
  }

  /** A note may hold anything. In quotes it is only a type, and SQLite reports it without them. */
  private static String asSql(String declared) {
    Matcher shape = SHAPE.matcher(declared);
    boolean plain = declared.isEmpty() || (shape.matches() && named(shape.group(1)).isPresent());
    return plain ? declared : Sql.quote(declared);
  }

  private static Optional<ColumnType> named(String word) {
    String name = word.toUpperCase(Locale.ROOT);
    return NAMES.entrySet().stream()
        .filter(entry -> entry.getValue().contains(name))
        .map(Map.Entry::getKey)
        .findFirst();
  }

  private static Optional<ColumnType> byAffinity(String declared) {
    return switch (Affinity.of(declared)) {
      case TEXT -> Optional.of(ColumnType.TEXT);
      case REAL -> Optional.of(ColumnType.FLOAT64);
      case NUMERIC ->
          Optional.of(ColumnType.INT64).filter(type -> Sql.fold(declared).contains("int"));
      case NONE -> Optional.empty();
    };
  }

  private static Map.Entry<ColumnType, List<String>> names(ColumnType type, String... names) {
    return Map.entry(type, List.of(names));
  }
}
