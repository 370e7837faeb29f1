package dev.outfall.mysql.client;

import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Watchdog;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;

/** Asks MySQL about its end of a connection. */
record MysqlWitness(Function<Map<String, String>, MysqlSession> server)
    implements Watchdog.Witness {
  private static final String OWN =
      "FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND LOCATE(CONCAT(user, '@'), USER()) = 1";
  // A proxy hides which thread serves a client, and a name may lead to any of several replicas.
  private static final String AT_WORK =
      """
      SELECT COALESCE(
        MAX(command <> 'Sleep' AND COALESCE(state, '') NOT REGEXP '(to|from) (net|client)|has sent all'),
        CONCAT(@@read_only) NOT IN ('0', 'OFF'))
      %s AND (id = ? OR CONNECTION_ID() <> ?)"""
          .formatted(OWN);
  private static final String IS_THERE =
      "SELECT id " + OWN + " AND id = ? AND CONNECTION_ID() = ? AND db = DATABASE()";

  @Override
  public Session connect() {
    return server.apply(Map.of("socketTimeout", "10000"));
  }

  @Override
  public boolean isAtWork(Session aside, long id) {
    return aside.query(AT_WORK, row -> row.getBoolean(1), id, idOf(aside)).get(0);
  }

  /** A server that has restarted counts from the beginning. */
  @Override
  public void end(Session aside, long id, Duration age) {
    long uptime = aside.query("SHOW GLOBAL STATUS LIKE 'Uptime'", row -> row.getLong(2)).get(0);
    if (uptime >= age.toSeconds() && aside.first(IS_THERE, id, idOf(aside)).isPresent()) {
      NamedLock.kill(aside, id);
    }
  }

  static long idOf(Session session) {
    return session.call(open -> open.unwrap(org.mariadb.jdbc.Connection.class).getThreadId());
  }
}
