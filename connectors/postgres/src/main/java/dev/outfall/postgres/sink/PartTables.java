package dev.outfall.postgres.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.Destination;
import dev.outfall.postgres.stage.NewTables;
import dev.outfall.postgres.stage.Target;
import java.util.List;
import java.util.Optional;

/**
 * The tables in which a cluster's writers stage. The clean-up of {@link Staging} does not match
 * their names.
 */
final class PartTables {

  private static final int DROPS_PER_TRANSACTION = 32;
  private static final String ALL =
      """
      SELECT nspname, relname, obj_description(c.oid, 'pg_class')
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relname ~ '^%s$' AND relkind = 'r'
        AND pg_has_role(relowner, 'USAGE')"""
          .formatted(KeySpellings.NAME.pattern());

  private PartTables() {}

  /** Finds a schema to stage in. The table's own may not exist before the commit. */
  static String schemaFor(Destination destination, Target target) {
    PgSession session = destination.session();
    return NewTables.mayCreateIn(session, target.schema())
        ? target.schema()
        : destination
            .ownSchema()
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.ACCESS_DENIED,
                            "the user may create no table in which to stage rows")
                        .hint(
                            "Grant CREATE on a schema. A job with many writers cannot use temporary tables."));
  }

  /** Lists those that this user may drop. */
  static List<PartNote> list(PgSession session) {
    return session
        .query(
            ALL,
            row ->
                PartNote.parse(
                    PgNames.qualify(row.getString(1), row.getString(2)), row.getString(3)))
        .stream()
        .flatMap(Optional::stream)
        .toList();
  }

  /** Keeps the tables from being dropped until the transaction ends, and refuses a missing one. */
  static void hold(PgSession session, List<String> tables) {
    try {
      if (!tables.isEmpty()) {
        session.execute("LOCK " + String.join(", ", tables) + " IN ACCESS SHARE MODE");
      }
    } catch (OutfallException e) {
      throw e.code() == ErrorCode.NOT_FOUND ? PartNote.gone(e.reason()) : e;
    }
  }

  /** Drops tables, in transactions of their own. It passes over one that is in use. */
  static void drop(PgSession session, List<String> tables) {
    for (int from = 0; from < tables.size(); from += DROPS_PER_TRANSACTION) {
      List<String> some =
          tables.subList(from, Math.min(tables.size(), from + DROPS_PER_TRANSACTION));
      if (!dropIfFree(session, some) && some.size() > 1) {
        some.forEach(table -> dropIfFree(session, List.of(table)));
      }
    }
  }

  /** A backup or a lost writer may hold a table for hours, and a later commit comes back to it. */
  private static boolean dropIfFree(PgSession session, List<String> tables) {
    boolean dropped = true;
    try {
      session.execute(
          "SET LOCAL lock_timeout = 20; SET LOCAL synchronous_commit = off; DROP TABLE IF EXISTS "
              + String.join(", ", tables)
              + "; COMMIT");
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.LOCK_TIMEOUT) {
        throw e;
      }
      session.execute("ROLLBACK");
      dropped = false;
    }
    session.begin();
    return dropped;
  }
}
