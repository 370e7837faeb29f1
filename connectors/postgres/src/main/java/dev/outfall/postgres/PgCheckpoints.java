package dev.outfall.postgres;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.jdbc.CheckpointTable;
import java.util.List;
import java.util.function.Predicate;

/** The table of checkpoints, wherever it is. */
final class PgCheckpoints {
  private PgCheckpoints() {}

  static CheckpointTable findOrCreate(Destination destination, String pipeline) {
    PgSession session = destination.session();
    List<CheckpointTable> tables =
        OwnTables.findOrLock(session, CheckpointTable.NAME).stream()
            .map(name -> new CheckpointTable(session, name))
            .toList();
    for (CheckpointTable table : tables) {
      if (session.test("SELECT true FROM " + table.name() + " WHERE pipeline = ?", pipeline)) {
        return table;
      }
    }
    if (!tables.isEmpty()) {
      return tables.get(0);
    }
    CheckpointTable table =
        new CheckpointTable(session, OwnTables.placeFor(destination, CheckpointTable.NAME));
    table.create("bytea");
    return table;
  }

  static List<Progress> peek(Server server) {
    try (PgSession session = server.connectAside()) {
      return all(session.begin()).stream().flatMap(table -> table.peek().stream()).toList();
    }
  }

  /** Whether any epoch of this one's lineage has committed. */
  static boolean hasCommitted(PgSession session, Epoch epoch) {
    return all(session).stream()
        .filter(table -> session.test("SELECT has_table_privilege(?, 'SELECT')", table.name()))
        .flatMap(table -> table.peek().stream())
        .anyMatch(progress -> progress.epoch().sharesLineage(epoch));
  }

  static void forget(Server server, String pipeline, Predicate<TableName> tables) {
    try (PgSession session = server.connectAside()) {
      all(session.begin()).forEach(table -> table.forget(pipeline, tables));
      session.execute("COMMIT");
    }
  }

  private static List<CheckpointTable> all(PgSession session) {
    return OwnTables.find(session, CheckpointTable.NAME).stream()
        .map(name -> new CheckpointTable(session, name))
        .toList();
  }
}
