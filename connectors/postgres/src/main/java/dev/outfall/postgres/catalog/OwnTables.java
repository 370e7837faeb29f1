package dev.outfall.postgres.catalog;

import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgSession;
import java.util.List;

/**
 * Finds the tables in which Outfall keeps its records. They are looked for in every schema, so that
 * a user with another search path does not start a pipeline over. A user who may not use the one
 * that has the plain name gets another, whose name ends in a suffix.
 */
public final class OwnTables {
  private static final String NAMED =
      """
      SELECT format('%I.%I', nspname, relname), has_schema_privilege(n.oid, 'USAGE'),
        has_table_privilege(c.oid, 'SELECT'),
        has_table_privilege(c.oid, 'INSERT'), pg_has_role(relowner, 'USAGE'),
        EXISTS (SELECT FROM aclexplode(relacl) WHERE privilege_type = 'INSERT' AND grantee <> relowner),
        coalesce(obj_description(c.oid, 'pg_class'), '')
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relname ~ ('^' || ? || '(_[0-9a-f]{8})?$') AND relkind = 'r' ORDER BY c.oid""";

  /**
   * One such table, and what the user may do with it.
   *
   * @param reachable whether the user may use its schema
   * @param shared whether others than its owner may add rows
   */
  public record Found(
      String name,
      boolean reachable,
      boolean readable,
      boolean writable,
      boolean owned,
      boolean shared,
      String comment) {}

  private OwnTables() {}

  public static List<Found> find(PgSession session, String name) {
    return session.query(
        NAMED,
        row ->
            new Found(
                row.getString(1),
                row.getBoolean(2),
                row.getBoolean(2) && row.getBoolean(3),
                row.getBoolean(2) && row.getBoolean(3) && row.getBoolean(4),
                row.getBoolean(5),
                row.getBoolean(6),
                row.getString(7)),
        name);
  }

  /** If none is writable, the caller may create one: two first runs would otherwise collide. */
  public static List<Found> findOrLock(PgSession session, String name) {
    List<Found> found = find(session, name);
    if (found.stream().anyMatch(Found::writable)) {
      return found;
    }
    session.first("SELECT pg_advisory_xact_lock(?, 0)", Locks.ADVISORY_CLASS);
    return find(session, name);
  }
}
