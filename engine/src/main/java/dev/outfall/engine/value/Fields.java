package dev.outfall.engine.value;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.internal.Nesting;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Field;

/** What the engine asks of a column's type, and the fields that it derives from one. */
public final class Fields {
  public static final Set<ColumnType> NUMBERS = EnumSet.range(ColumnType.INT16, ColumnType.NUMBER);

  /** On a nested column or an array whose checkpoint is of rows that had it as JSON or text. */
  public static final FieldNote KEPT_FLAT = new FieldNote("outfall.kept-flat");

  // MySQL prints its dates at a fixed width.
  private static final Map<String, Pattern> TEXT_TYPES =
      Map.of(
          "postgresql",
          Pattern.compile("(text|character( varying)?|bpchar|name|(.*\\.)?citext)(\\(\\d+\\))?"),
          "mysql",
          Pattern.compile("(?i)((var)?char|\\w*text|date|datetime|timestamp)\\b.*"),
          "duckdb",
          Pattern.compile("VARCHAR"));

  private Fields() {}

  public static Field like(Field model, String name, boolean nullable) {
    return Nesting.like(model, name, nullable);
  }

  public static Field withoutNotes(Field field, boolean nullable) {
    return Nesting.bare(like(field, field.getName(), nullable));
  }

  public static boolean isText(Field field) {
    return ColumnType.find(field).equals(Optional.of(ColumnType.TEXT));
  }

  /**
   * Returns the type of a column whose values are only printed as text, such as an enum or a range.
   * Its server neither sorts nor compares them as that text.
   */
  public static Optional<String> printedType(Field field) {
    return TEXT_TYPES.entrySet().stream()
        .filter(system -> isText(field))
        .flatMap(
            system ->
                FieldNote.typeIn(system.getKey())
                    .of(field)
                    .map(type -> FieldNote.BASE_TYPE.of(field).orElse(type))
                    .filter(system.getValue().asMatchPredicate().negate())
                    .stream())
        .findFirst();
  }

  /** Amounts and spans travel as text, which has as many digits as the column's type. */
  public static boolean padsFractions(Field field) {
    return ColumnType.of(field) == ColumnType.TEXT
        && FieldNote.anyType(field)
            .filter(type -> type.matches("money|time(\\(\\d\\))?"))
            .isPresent();
  }

  public static boolean isWhole(ColumnType type) {
    return type == ColumnType.INT16 || type == ColumnType.INT32 || type == ColumnType.INT64;
  }
}
