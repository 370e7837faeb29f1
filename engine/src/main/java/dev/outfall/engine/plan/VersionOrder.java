package dev.outfall.engine.plan;

import dev.outfall.api.ColumnType;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.Fields;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Refuses a version that travels as text without being text. By its bytes, 9 days are more than 10
 * days, and [1,9] is more than [1,10].
 */
final class VersionOrder {
  private VersionOrder() {}

  static void check(Field version) {
    Optional<String> type = ownOrder(version);
    if (type.isPresent()) {
      throw Errors.usage(
              "the version column \"%s\" is of the type %s, whose text does not sort as its values do"
                  .formatted(version.getName(), type.get()))
          .hint(
              "Name a column of numbers or times. To go by the text all the same, add --cast %s=text."
                  .formatted(version.getName()));
    }
  }

  /** The rows of a batch would go by one order, and the stored ones by another. */
  static void check(Field version, Field stored) {
    Optional<String> type = ownOrder(stored);
    if (type.isPresent() && (ColumnType.of(version) == ColumnType.TEXT || !Fields.isText(stored))) {
      throw Errors.conflict(
              "the version column \"%s\" is %s, but the table's is %s, which sorts otherwise"
                  .formatted(version.getName(), TypeNames.of(version), type.get()))
          .hint(
              "Give it a type of numbers or times with --cast, or write to a new table with --into.");
    }
  }

  private static Optional<String> ownOrder(Field field) {
    return Nesting.isNested(field) || ColumnType.find(field).equals(Optional.of(ColumnType.JSON))
        ? Optional.of(TypeNames.of(field))
        : Fields.printedType(field);
  }
}
