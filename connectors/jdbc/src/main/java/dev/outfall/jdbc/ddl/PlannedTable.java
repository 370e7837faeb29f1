package dev.outfall.jdbc.ddl;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.schema.ColumnSchema;
import dev.outfall.jdbc.schema.TableSchema;
import java.util.List;
import java.util.Optional;

/**
 * A table as the destination will have it.
 *
 * @param sql its name there
 */
public record PlannedTable(
    TableSchema source, TableName name, String sql, List<PlannedColumn> columns) {
  /** Finds a column by the source's name for it. */
  public Optional<PlannedColumn> column(String sourceName) {
    Optional<ColumnSchema> own = source.column(sourceName);
    return columns.stream().filter(column -> own.equals(Optional.of(column.source))).findFirst();
  }

  /** Returns the columns of some of the source's names, or none if one is missing. */
  public List<PlannedColumn> columns(List<String> sourceNames) {
    List<PlannedColumn> found =
        sourceNames.stream().flatMap(each -> column(each).stream()).toList();
    return found.size() == sourceNames.size() ? found : List.of();
  }

  public List<PlannedColumn> primaryKey() {
    return columns(source.primaryKey());
  }

  public Resource resource() {
    return new Resource(name, columns.stream().map(column -> column.field).toList(), List.of());
  }

  /** Names a column in a message. */
  public String nameOf(PlannedColumn column) {
    return source.name() + "." + column.source.name;
  }

  static List<String> names(List<PlannedColumn> some) {
    return some.stream().map(PlannedColumn::name).toList();
  }
}
