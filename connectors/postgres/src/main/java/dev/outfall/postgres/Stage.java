package dev.outfall.postgres;

import java.util.List;
import java.util.function.Consumer;

/**
 * One staging table.
 *
 * @param types of its columns, each of which takes its field in binary
 * @param becomesTable whether it has the new table's very shape, and so is renamed at commit.
 *     Otherwise its rows are converted and inserted
 * @param writers runs work on a connection that sees it
 */
record Stage(
    String schema,
    String name,
    List<String> types,
    boolean becomesTable,
    Consumer<Consumer<PgSession>> writers) {

  String sql() {
    return PgNames.qualify(schema, name);
  }
}
