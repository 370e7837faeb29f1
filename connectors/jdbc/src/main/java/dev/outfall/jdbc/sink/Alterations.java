package dev.outfall.jdbc.sink;

import dev.outfall.api.ColumnType;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.WritePolicy;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * What a table lacks in order to follow its source, and to take soft deletes.
 *
 * @param widened each column with its source's new field, which it may hold already
 * @param relaxed the columns that are to take NULL
 * @param filled the values of earlier rows in columns that have just been added
 */
public record Alterations<C extends SinkColumn>(
    List<Field> added, Map<C, Field> widened, List<C> relaxed, List<SchemaChange.Filled> filled) {
  public static final Field DELETED_AT = ColumnType.INSTANT.field(WritePolicy.DELETED_AT, true);

  public static <C extends SinkColumn> Alterations<C> of(
      SinkTable<C> table, List<SchemaChange> changes, WritePolicy policy) {
    Map<String, Field> added = new LinkedHashMap<>();
    Map<C, Field> widened = new LinkedHashMap<>();
    Set<C> relaxed = new LinkedHashSet<>();
    List<SchemaChange.Filled> filled = new ArrayList<>();
    for (SchemaChange change : changes) {
      if (change instanceof SchemaChange.Added add) {
        added.put(add.field().getName(), add.field());
      } else if (change instanceof SchemaChange.Widened widen) {
        added.replace(widen.field().getName(), widen.field());
        table
            .column(widen.field().getName())
            .filter(column -> !column.generated())
            .ifPresent(column -> widened.put(column, widen.field()));
      } else if (change instanceof SchemaChange.Relaxed relax) {
        table.column(relax.column()).filter(column -> !column.nullable()).ifPresent(relaxed::add);
      } else if (change instanceof SchemaChange.Filled fill) {
        filled.add(fill);
      }
    }
    if (policy.softDelete()) {
      added.put(WritePolicy.DELETED_AT, DELETED_AT);
    }
    added.keySet().removeIf(name -> table.column(name).isPresent());
    return new Alterations<>(List.copyOf(added.values()), widened, List.copyOf(relaxed), filled);
  }
}
