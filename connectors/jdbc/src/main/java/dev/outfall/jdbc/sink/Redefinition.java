package dev.outfall.jdbc.sink;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.Resource;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.jdbc.Sql;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * What a table lacks of the changes that come before its {@link Alterations}. Only one that is
 * being replaced gets other types or another key, so its rows may go for that.
 *
 * @param renamed the new name of each column
 * @param retyped by a column's new name
 * @param key the new primary key, which may have no columns
 */
public record Redefinition(
    Map<String, String> renamed, List<Field> retyped, Optional<List<String>> key) {

  public static Redefinition of(
      SinkTable<?> table, List<String> primaryKey, Resource resource, List<SchemaChange> changes) {
    Map<String, String> renamed = new LinkedHashMap<>();
    List<Field> retyped = new ArrayList<>();
    Optional<List<String>> key = Optional.empty();
    for (SchemaChange change : changes) {
      if (change instanceof SchemaChange.Renamed rename) {
        table
            .column(rename.from())
            .filter(column -> !column.name().equals(rename.to()))
            .ifPresent(column -> renamed.put(column.name(), rename.to()));
      } else if (change instanceof SchemaChange.Retyped retype) {
        String name = retype.field().getName();
        if (renamed.containsValue(name)
            || table.column(name).filter(column -> !column.generated()).isPresent()) {
          retyped.add(retype.field());
        }
      } else if (change instanceof SchemaChange.Rekeyed rekey
          && isOutdated(
              folded(primaryKey.stream().map(name -> renamed.getOrDefault(name, name))),
              rekey,
              table,
              resource)) {
        key = Optional.of(resource.key());
      }
    }
    return new Redefinition(renamed, retyped, key);
  }

  public boolean isEmpty() {
    return renamed.isEmpty() && !losesRows();
  }

  public boolean losesRows() {
    return !retyped.isEmpty() || key.isPresent();
  }

  /** Returns the standard statements that rename the columns of a table, which is given as SQL. */
  public List<String> renames(String table) {
    return renamed.entrySet().stream()
        .map(
            each ->
                "ALTER TABLE %s RENAME COLUMN %s TO %s"
                    .formatted(table, Sql.quote(each.getKey()), Sql.quote(each.getValue())))
        .toList();
  }

  /** Returns the columns of the new key that the table lacks, also once its own are renamed. */
  public List<Field> lackedByKey(SinkTable<?> table, Resource resource) {
    return key.orElse(List.of()).stream()
        .filter(name -> table.column(name).isEmpty() && !renamed.containsValue(name))
        .map(name -> resource.fields().get(resource.indexOf(name)))
        .toList();
  }

  /**
   * Any other primary key is the user's own, and stays. An attempt that was cut off may have left
   * one that is neither the old nor the new, where DDL commits at once.
   */
  private static boolean isOutdated(
      Set<String> has, SchemaChange.Rekeyed rekey, SinkTable<?> table, Resource resource) {
    Set<String> wanted = folded(resource.key().stream());
    boolean unfit = !wanted.isEmpty() && table.lacksUniqueKey(resource.key());
    return !has.equals(wanted) && (unfit || has.equals(folded(rekey.from().stream())));
  }

  private static Set<String> folded(Stream<String> names) {
    return names.map(Sql::fold).collect(toSet());
  }
}
