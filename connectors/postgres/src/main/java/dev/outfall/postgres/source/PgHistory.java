package dev.outfall.postgres.source;

import dev.outfall.jdbc.source.ServerHistory;
import dev.outfall.postgres.client.PgSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Tells whether a server still has all that it had, with no more rights than a reader's. An era is
 * a timeline, or 0 on a standby, and the time of the server's start.
 */
record PgHistory(PgSession session) {
  private static final String NOW =
      """
      SELECT CASE WHEN standby THEN '0' ELSE left(pg_walfile_name(pg_current_wal_flush_lsn()), 8) END
          || ' ' || extract(epoch FROM pg_postmaster_start_time()),
        CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END
      FROM pg_is_in_recovery() standby""";
  private static final String STANDBY = "0";

  /** Some managed servers have no log to ask about. */
  ServerHistory now() {
    List<ServerHistory> found = new ArrayList<>();
    session.attempt(
        () ->
            found.addAll(
                session.query(
                    NOW,
                    row ->
                        new ServerHistory(
                            row.getString(1), Objects.toString(row.getString(2), "0/0")))));
    return found.stream().findFirst().orElse(ServerHistory.UNKNOWN);
  }

  Optional<String> lostSince(ServerHistory earlier, ServerHistory now) {
    // A standby may only lag.
    if (now.equals(ServerHistory.UNKNOWN)
        || now.era().equals(earlier.era())
        || timeline(now).equals(STANDBY)) {
      return Optional.empty();
    }
    boolean promoted = !timeline(now).equals(timeline(earlier));
    Optional<String> replayed = session.first("SELECT pg_last_wal_replay_lsn()");
    if (promoted && replayed.isEmpty() && !timeline(earlier).equals(STANDBY)) {
      return Optional.of(
          "the server has changed its timeline, and since its restart cannot show that it lost nothing");
    }
    // Each stop or recovery ends in a checkpoint, so the latest one lies past all of an earlier
    // era.
    String reached =
        replayed
            .filter(unused -> promoted)
            .orElseGet(
                () ->
                    session
                        .first("SELECT checkpoint_lsn FROM pg_control_checkpoint()")
                        .orElseThrow());
    boolean behind = session.test("SELECT ?::pg_lsn < ?::pg_lsn", reached, earlier.place());
    return Optional.of("the server has lost changes up to " + earlier.place())
        .filter(unused -> behind);
  }

  private static String timeline(ServerHistory history) {
    return history.era().split(" ", -1)[0];
  }
}
