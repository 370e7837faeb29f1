package dev.outfall.postgres;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.List;

/**
 * Finds the tables in which Outfall keeps its records. They are looked for in every schema, so that
 * a user with another search path does not start a pipeline over.
 */
final class OwnTables {
  private static final String NAMED =
      """
      SELECT format('%I.%I', nspname, relname)
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relname = ? AND relkind = 'r' AND has_schema_privilege(n.oid, 'USAGE') ORDER BY c.oid""";

  private OwnTables() {}

  static List<String> find(PgSession session, String name) {
    return session.query(NAMED, row -> row.getString(1), name);
  }

  /** If there is none, the caller may create one: two first runs would otherwise collide. */
  static List<String> findOrLock(PgSession session, String name) {
    if (find(session, name).isEmpty()) {
      session.first("SELECT pg_advisory_xact_lock(?, 0)", Locks.ADVISORY_CLASS);
    }
    return find(session, name);
  }

  /** Returns the quoted name for a new one. */
  static String placeFor(Destination destination, String name) {
    return PgNames.qualify(
        destination
            .ownSchema()
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.ACCESS_DENIED, "the user may not create the table " + name)
                        .hint("Grant CREATE on a schema, at least for the first run.")),
        name);
  }
}
