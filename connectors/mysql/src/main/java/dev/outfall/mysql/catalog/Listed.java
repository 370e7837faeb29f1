package dev.outfall.mysql.catalog;

import dev.outfall.api.TableName;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.ListedTable;

/**
 * A table or a view.
 *
 * @param sort as the catalog names it, such as {@code BASE TABLE}
 * @param rows an estimate, like the bytes
 */
public record Listed(
    TableName name, String sort, String engine, boolean transactional, long rows, long bytes)
    implements ListedTable {
  @Override
  public boolean byDefault() {
    return isTable();
  }

  public boolean isTable() {
    return sort.equals("BASE TABLE") || isVersioned();
  }

  public boolean isVersioned() {
    return sort.equals("SYSTEM VERSIONED");
  }

  public boolean hasSnapshots() {
    return engine.equalsIgnoreCase("InnoDB") || engine.equalsIgnoreCase("RocksDB");
  }

  public String sql() {
    return Sql.quote(name.name());
  }
}
