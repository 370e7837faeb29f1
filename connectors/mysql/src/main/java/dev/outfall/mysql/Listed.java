package dev.outfall.mysql;

import dev.outfall.api.TableName;
import dev.outfall.jdbc.Sql;

/**
 * A table or a view.
 *
 * @param sort as the catalog names it, such as {@code BASE TABLE}
 * @param rows an estimate, like the bytes
 */
record Listed(
    TableName name, String sort, String engine, boolean transactional, long rows, long bytes) {
  boolean isTable() {
    return sort.equals("BASE TABLE") || isVersioned();
  }

  boolean isVersioned() {
    return sort.equals("SYSTEM VERSIONED");
  }

  boolean hasSnapshots() {
    return engine.equalsIgnoreCase("InnoDB") || engine.equalsIgnoreCase("RocksDB");
  }

  String sql() {
    return Sql.quote(name.name());
  }
}
