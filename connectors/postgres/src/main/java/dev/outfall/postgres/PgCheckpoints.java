package dev.outfall.postgres;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.jdbc.CheckpointTable;
import java.util.List;
import java.util.function.Predicate;

/**
 * Finds the table of checkpoints. It is looked for in every schema, so that a user with another
 * search path does not start the pipeline over.
 */
final class PgCheckpoints {
  private static final String TABLES =
      """
      SELECT format('%I.%I', nspname, relname) FROM pg_class c
      JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relname = ? AND relkind = 'r' AND has_schema_privilege(n.oid, 'USAGE') ORDER BY c.oid""";

  private PgCheckpoints() {}

  static CheckpointTable findOrCreate(Destination destination, String pipeline) {
    PgSession session = destination.session();
    List<CheckpointTable> tables = all(session);
    if (tables.isEmpty()) {
      // Two first runs would otherwise collide in the catalog.
      session.first("SELECT pg_advisory_xact_lock(?, 0)", Locks.ADVISORY_CLASS);
      tables = all(session);
    }
    for (CheckpointTable table : tables) {
      if (session.test("SELECT true FROM " + table.name() + " WHERE pipeline = ?", pipeline)) {
        return table;
      }
    }
    if (!tables.isEmpty()) {
      return tables.get(0);
    }
    String schema =
        destination
            .defaultSchema()
            .filter(name -> NewTables.mayCreateIn(session, name))
            .or(
                () ->
                    session.first(
                        "SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'"
                            + " AND has_schema_privilege(oid, 'CREATE') ORDER BY oid"))
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.ACCESS_DENIED,
                            "the user may not create the table " + CheckpointTable.NAME)
                        .hint("Grant CREATE on a schema, at least for the first run."));
    CheckpointTable table =
        new CheckpointTable(session, PgNames.qualify(schema, CheckpointTable.NAME));
    table.create("bytea");
    return table;
  }

  static List<Progress> peek(Server server) {
    try (PgSession session = server.connectAside()) {
      return all(session.begin()).stream().flatMap(table -> table.peek().stream()).toList();
    }
  }

  static void forget(Server server, String pipeline, Predicate<TableName> tables) {
    try (PgSession session = server.connectAside()) {
      all(session.begin()).forEach(table -> table.forget(pipeline, tables));
      session.execute("COMMIT");
    }
  }

  private static List<CheckpointTable> all(PgSession session) {
    return session.query(
        TABLES, row -> new CheckpointTable(session, row.getString(1)), CheckpointTable.NAME);
  }
}
