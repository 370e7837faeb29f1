package dev.outfall.postgres.client;

import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Watchdog;
import java.time.Duration;
import java.util.function.Supplier;
import org.postgresql.PGConnection;

/** Asks PostgreSQL about its end of a connection. */
record PgWitness(Supplier<PgSession> server) implements Watchdog.Witness {
  // A pooler hides which process serves a client, and a name may lead to any of several standbys.
  private static final String AT_WORK =
      """
      SELECT coalesce(
        bool_or(state = 'disabled' OR state = 'active' AND coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')),
        pg_is_in_recovery())
      FROM pg_stat_activity
      WHERE usename = session_user AND pid <> pg_backend_pid() AND (pid = ? OR pg_backend_pid() <> ?)""";
  private static final String END =
      """
      SELECT pg_terminate_backend(pid) FROM pg_stat_activity
      WHERE usename = session_user AND pid = ? AND pg_backend_pid() = ?
        AND application_name = current_setting('application_name')
        AND abs(extract(epoch FROM now() - backend_start) - ?) < 10""";
  private static final int MOST_MILLIS = 10_000;

  @Override
  public Session connect() {
    PgSession session = server.get();
    session.setNetworkTimeout(MOST_MILLIS);
    return session;
  }

  @Override
  public boolean isAtWork(Session aside, long id) {
    return aside.query(AT_WORK, row -> row.getBoolean(1), id, idOf(aside)).get(0);
  }

  @Override
  public void end(Session aside, long id, Duration age) {
    aside.first(END, id, idOf(aside), age.toSeconds());
  }

  static long idOf(Session session) {
    return session.call(open -> open.unwrap(PGConnection.class).getBackendPID());
  }
}
