package dev.outfall.api.internal;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** The types of columns as a user writes them: {@code zip:text,amount:decimal(12,2)}. */
public final class TypeNames {
  public static final String ALL =
      Arrays.stream(ColumnType.values())
          .map(type -> type == ColumnType.DECIMAL ? "decimal(P,S)" : of(type))
          .collect(joining(", "));

  // A name ends at the first colon that a type follows, so it may hold commas.
  private static final Pattern TYPE =
      Pattern.compile(": *(\\w+) *(?:\\( *(\\d+) *(?:, *(\\d+) *)?\\) *)?(?:,|$)");
  private static final Map<String, String> ALIASES =
      Map.of(
          "int", "int64",
          "integer", "int64",
          "bigint", "int64",
          "float", "float64",
          "double", "float64",
          "numeric", "number",
          "string", "text",
          "bool", "boolean",
          "timestamptz", "instant");

  private TypeNames() {}

  /** Returns nullable fields by name, or throws IllegalArgumentException. */
  public static Map<String, Field> parse(String list) {
    Map<String, Field> fields = new LinkedHashMap<>();
    Matcher type = TYPE.matcher(list);
    int at = 0;
    do {
      if (!type.find(at)) {
        throw new IllegalArgumentException("a column has no type");
      }
      String name = list.substring(at, type.start()).strip();
      if (name.isEmpty() || fields.put(name, field(name, type)) != null) {
        throw new IllegalArgumentException("a name is missing or repeated");
      }
      at = type.end();
    } while (at < list.length());
    return fields;
  }

  public static String of(Field field) {
    return field.getType() instanceof ArrowType.Decimal decimal
        ? "decimal(" + decimal.getPrecision() + "," + decimal.getScale() + ")"
        : of(ColumnType.of(field));
  }

  public static String of(ColumnType type) {
    return type.name().toLowerCase(Locale.ROOT);
  }

  private static Field field(String name, Matcher written) {
    String word = written.group(1).toLowerCase(Locale.ROOT);
    ColumnType type = ColumnType.valueOf(ALIASES.getOrDefault(word, word).toUpperCase(Locale.ROOT));
    if (written.group(2) == null) {
      return (type == ColumnType.DECIMAL ? ColumnType.NUMBER : type).field(name, true);
    }
    if (type != ColumnType.DECIMAL && type != ColumnType.NUMBER) {
      throw new IllegalArgumentException("only a decimal has a precision");
    }
    int scale = written.group(3) == null ? 0 : Integer.parseInt(written.group(3));
    return ColumnType.decimal(name, Integer.parseInt(written.group(2)), scale, true);
  }
}
