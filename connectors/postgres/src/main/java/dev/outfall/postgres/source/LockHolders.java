package dev.outfall.postgres.source;

import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.jdbc.source.OpenTransaction;
import dev.outfall.postgres.client.PgSession;
import java.sql.Array;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The transactions that are open at a source, as any user can see them in its locks. */
final class LockHolders {
  private static final String PREPARED = "prepared";
  private static final Duration GRACE = Duration.ofSeconds(2);

  // Outfall's own connections matter only when they write.
  private static final String OPEN =
      """
      SELECT coalesce(l.virtualtransaction || '@' || l.pid, 'prepared'),
        min(coalesce('process ' || l.pid || ' (user ' || usename || ')', 'a prepared transaction')),
        array_agg(DISTINCT coalesce(pg_partition_root(relation), relation)::oid::bigint)
          FILTER (WHERE mode = 'RowExclusiveLock' AND relation IS NOT NULL)
      FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
      WHERE mode <> 'SIReadLock' AND locktype <> 'advisory' AND CASE
        WHEN l.pid IS NULL
          THEN database = (SELECT oid FROM pg_database WHERE datname = current_database())
        ELSE l.pid <> pg_backend_pid() AND datname = current_database() AND usename IS NOT NULL
          AND (application_name <> 'outfall' OR mode = 'RowExclusiveLock') END
      GROUP BY 1""";

  private final List<Open> open;

  private record Open(String id, String holder, Set<Long> writesTo) {}

  private LockHolders(List<Open> open) {
    this.open = open;
  }

  /** With patience, it first gives them a moment to end, which nearly all do. */
  static LockHolders list(PgSession session, boolean patient) {
    List<Open> open = look(session);
    Set<String> first = open.stream().map(Open::id).collect(Collectors.toSet());
    long deadline = System.nanoTime() + GRACE.toNanos();
    while (patient && !open.isEmpty() && System.nanoTime() - deadline < 0) {
      session.execute("SELECT pg_sleep(0.05)");
      open =
          look(session).stream()
              .filter(t -> first.contains(t.id()) || t.id().equals(PREPARED))
              .toList();
    }
    return new LockHolders(open);
  }

  /** Takes the table's number, or that of the root of its partitions. */
  List<OpenTransaction> of(long table, Optional<CursorPosition> stored) {
    Map<String, OpenTransaction> found = new HashMap<>();
    for (Open each : open) {
      boolean writes = each.writesTo().contains(table);
      if (each.id().equals(PREPARED) && writes) {
        // A prepared transaction has lost its id, and may be any that was open before.
        stored.stream()
            .flatMap(position -> position.open().keySet().stream())
            .forEach(id -> found.put(id, new OpenTransaction(id, each.holder(), true)));
      }
      found.putIfAbsent(each.id(), new OpenTransaction(each.id(), each.holder(), writes));
    }
    return List.copyOf(found.values());
  }

  private static List<Open> look(PgSession session) {
    session.execute("SELECT pg_stat_clear_snapshot()");
    return session.query(
        OPEN,
        row -> {
          Array tables = row.getArray(3);
          Set<Long> written = tables == null ? Set.of() : Set.of((Long[]) tables.getArray());
          return new Open(row.getString(1), row.getString(2), written);
        });
  }
}
