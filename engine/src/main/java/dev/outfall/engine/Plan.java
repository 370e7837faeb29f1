package dev.outfall.engine;

import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Internal;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.sink.WriteMode;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.arrow.vector.types.pojo.Field;

/** What a run would do. */
public record Plan(String pipeline, List<Destination> destinations, List<String> warnings) {
  /**
   * One destination.
   *
   * @param guarantee what holds there after a crash, as a sentence
   */
  public record Destination(String address, String guarantee, List<Table> tables) {}

  /**
   * One table.
   *
   * @param destination for routed rows, the template
   * @param exists absent if the destination does not tell
   * @param statements the DDL that would run
   */
  public record Table(
      TableName name,
      TableName destination,
      WriteMode mode,
      List<String> key,
      OptionalLong estimatedRows,
      Optional<Boolean> exists,
      List<Column> columns,
      List<String> statements) {}

  /**
   * One column.
   *
   * @param type absent if an existing table lacks the column
   * @param change how its values change form, if they do
   */
  public record Column(
      String sourceName,
      String sourceType,
      String name,
      Optional<String> type,
      Optional<String> change) {}

  /** One table of a source. */
  public record Found(Resource resource, OptionalLong estimatedRows) {}

  /** Returns a column's type in the words of its own system, or else in Outfall's. */
  @Internal
  public static String typeOf(Field field) {
    return FieldNote.anyType(field)
        .filter(type -> !type.isEmpty())
        .orElseGet(() -> TypeNames.of(field));
  }
}
