package dev.outfall.postgres.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.postgres.client.PgSession;

/** Checks what change capture needs of a server, and says how to mend what it lacks. */
final class Readiness {
  private static final int OLDEST_VERSION = 140_000;
  // Managed services grant replication through a role of their own.
  private static final String MAY_REPLICATE =
      """
      SELECT rolreplication OR rolsuper OR EXISTS (
        SELECT FROM pg_roles g WHERE g.rolname = 'rds_replication' AND pg_has_role(g.oid, 'MEMBER'))
      FROM pg_roles WHERE rolname = current_user""";

  private Readiness() {}

  static void ofServer(PgSession session) {
    if (session.version() < OLDEST_VERSION) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "change capture needs PostgreSQL 14 or later")
          .hint("Use --read incremental with a --cursor.");
    } else if (session.test("SELECT pg_is_in_recovery()")) {
      throw new OutfallException(ErrorCode.CONFLICT, "it is a hot standby")
          .hint("Capture changes from its primary.");
    }
    String level = setting(session, "wal_level");
    if (!level.equals("logical")) {
      throw new OutfallException(ErrorCode.CONFLICT, "its wal_level is " + level + ", not logical")
          .hint("Run: ALTER SYSTEM SET wal_level = logical; and restart the server.");
    } else if (!session.test(MAY_REPLICATE)) {
      throw denied("replicate", "ALTER ROLE " + user(session) + " REPLICATION");
    }
    requireRoom(session, "max_wal_senders", "pg_stat_replication");
  }

  static void forNewSlot(PgSession session) {
    requireRoom(session, "max_replication_slots", "pg_replication_slots");
  }

  static void forSnapshot(PgSession session, TableState table) {
    if (!session.test("SELECT has_table_privilege(?::oid, 'SELECT')", table.oid())) {
      throw denied("read it", "GRANT SELECT ON " + table.sql() + " TO " + user(session))
          .about(table.name());
    }
  }

  static void forNewPublication(PgSession session) {
    if (!session.test("SELECT has_database_privilege(current_database(), 'CREATE')")) {
      String database = session.first("SELECT quote_ident(current_database())").orElseThrow();
      throw denied(
          "create a publication", "GRANT CREATE ON DATABASE " + database + " TO " + user(session));
    }
  }

  static void forPublishing(PgSession session, TableState table) {
    if (!session.test(
        "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = ?::oid", table.oid())) {
      throw new OutfallException(ErrorCode.ACCESS_DENIED, "only its owner may publish it")
          .about(table.name())
          .hint(
              "As the owner, run: CREATE PUBLICATION changes FOR TABLE %s; with every table, and pass"
                      .formatted(table.sql())
                  + " --source-option publication=changes.");
    }
  }

  private static void requireRoom(PgSession session, String limit, String view) {
    int most = Integer.parseInt(setting(session, limit));
    if (session.test("SELECT count(*) >= ? FROM " + view, most)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "all " + most + " of its " + limit + " are taken")
          .hint(
              "Free one of %s, or run: ALTER SYSTEM SET %s = %s; and restart the server."
                  .formatted(view, limit, most + 10));
    }
  }

  private static OutfallException denied(String what, String mend) {
    return new OutfallException(ErrorCode.ACCESS_DENIED, "the user may not " + what)
        .hint("Run: " + mend + ";");
  }

  private static String setting(PgSession session, String name) {
    return session.first("SELECT current_setting(?)", name).orElseThrow();
  }

  private static String user(PgSession session) {
    return session.first("SELECT quote_ident(current_user)").orElseThrow();
  }
}
