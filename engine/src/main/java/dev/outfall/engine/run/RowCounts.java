package dev.outfall.engine.run;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Operation;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.RowCounter;
import dev.outfall.engine.checkpoint.Routes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.report.TableCounts;
import dev.outfall.engine.write.SinkSession;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Counts how many rows each destination must at least hold of a table, and so notices one that
 * someone else has emptied. A history may be drained, and is not counted.
 */
final class RowCounts {
  private static final long PAUSE_NANOS = Duration.ofSeconds(5).toNanos();
  private static final int TABLES_PER_LOOK = 50;
  private static final long MOST_COUNTED = 10_000;

  private final Attempt attempt;
  private final boolean counts;
  // By destination and table, what the open epoch does to the count.
  private final Map<Destination, Map<TableName, Change>> pending = new HashMap<>();
  private final Map<TableCounts, Long> rejected = new HashMap<>();
  private long lastLook = System.nanoTime();
  private long next;
  private final Set<TableName> routed = ConcurrentHashMap.newKeySet();

  private record Change(boolean fromZero, long rows) {
    Change then(Change later) {
      return later.fromZero ? later : new Change(fromZero, rows + later.rows);
    }
  }

  /** A table of a destination, and the table of the source that its rows are of. */
  private record Counted(TableName source, TableName there, long least) {}

  RowCounts(Attempt attempt) {
    this.attempt = attempt;
    counts = !attempt.job.rules().keepsHistory();
    attempt.fanOut.all.forEach(this::newlyRejected);
  }

  void clear(TableName table) {
    change(table, new Change(true, 0));
  }

  void add(TablePlan plan, Batch batch) {
    if (!counts || isRouted(plan)) {
      return;
    }
    long rows = 0;
    for (Operation operation : batch.changes().map(Changes::operations).orElse(List.of())) {
      if (operation == Operation.TRUNCATE) {
        clear(plan.name());
        rows = 0;
      } else if (operation != Operation.UPDATE) {
        rows += operation == Operation.DELETE ? -1 : 1;
      }
    }
    change(plan.name(), new Change(false, rows));
  }

  void addSnapshot(TablePlan plan, int rows) {
    if (counts && !isRouted(plan)) {
      change(plan.name(), new Change(false, rows));
    }
  }

  /** Comes before each commit. */
  synchronized void store(DestinationCheckpoint own) {
    // A bad row was counted before it was known to be one.
    newlyRejected(own.session)
        .forEach(
            (table, rows) ->
                pending
                    .computeIfAbsent(own.session.destination, unused -> new HashMap<>())
                    .merge(table, new Change(false, -rows), Change::then));
    Map<TableName, Change> changes = pending.remove(own.session.destination);
    Map<TableName, Map<TableName, Long>> byRoute = own.session.tables.routedRows.take();
    if (!counts || !(own.session.sink instanceof RowCounter)) {
      own.set(StateKey.ROWS, Map.of());
    } else if (changes != null) {
      SortedMap<String, String> all = new TreeMap<>(own.get(StateKey.ROWS));
      changes.forEach(
          (table, change) -> {
            if (change.fromZero) {
              all.remove(table.qualified());
              all.subMap(routedPrefix(table), routedPrefix(table) + Character.MAX_VALUE).clear();
            }
            add(all, table.qualified(), change.rows);
            if (routed.contains(table)) {
              byRoute
                  .getOrDefault(table, Map.of())
                  .forEach(
                      (there, rows) -> add(all, routedPrefix(table) + there.qualified(), rows));
            }
          });
      own.set(StateKey.ROWS, all);
    }
  }

  /**
   * Finds the tables that have lost most of their rows. Call it between epochs.
   *
   * @param all whether to look at every table now, and not at a few now and then
   */
  List<TableName> emptied(CheckpointCoordinator checkpoints, boolean all) {
    if (!counts || (!all && System.nanoTime() - lastLook < PAUSE_NANOS)) {
      return List.of();
    }
    Set<TableName> emptied = new LinkedHashSet<>();
    attempt.fanOut.inTurn(
        session -> {
          if (session.sink instanceof RowCounter counter) {
            List<Counted> tables = counted(checkpoints, session);
            Collections.rotate(tables, (int) -(next % Math.max(1, tables.size())));
            for (Counted table : all ? tables : tables.stream().limit(TABLES_PER_LOOK).toList()) {
              long least = Math.min(table.least, MOST_COUNTED);
              List<TableName> pair = List.of(table.source, table.there);
              if (counter.countRows(table.there, least).orElse(least) * 2 < least) {
                // One that stays short after its fresh copy, as under a row policy, is left alone.
                if (attempt.state.emptied.add(pair)) {
                  emptied.add(table.source);
                }
              } else if (attempt.fanOut.all.size() == 1) {
                attempt.state.emptied.remove(pair);
              }
            }
          }
        });
    next += TABLES_PER_LOOK;
    lastLook = System.nanoTime();
    return List.copyOf(emptied);
  }

  private static List<Counted> counted(CheckpointCoordinator checkpoints, SinkSession session) {
    DestinationCheckpoint own = checkpoints.of(session);
    Map<String, String> stored = own.get(StateKey.ROWS);
    List<Counted> all = new ArrayList<>();
    for (TableName table : checkpoints.positions().tables()) {
      all.add(
          new Counted(
              table,
              checkpoints.positions().written(table).orElseThrow().name(),
              least(stored, table.qualified())));
      for (TableName there : own.get(Routes.keyOf(table)).tables()) {
        all.add(new Counted(table, there, least(stored, routedPrefix(table) + there.qualified())));
      }
    }
    all.removeIf(table -> table.least == 0);
    return all;
  }

  private Map<TableName, Long> newlyRejected(SinkSession session) {
    Map<TableName, Long> more = new HashMap<>();
    for (TableCounts table :
        attempt.job.output().badRows().tolerated()
            ? session.tracker.tableCounts()
            : List.<TableCounts>of()) {
      long now = table.rejectedRows();
      long before = Objects.requireNonNullElse(rejected.put(table, now), 0L);
      if (now > before) {
        more.put(table.name, now - before);
      }
    }
    return more;
  }

  /** The rows of such a table are counted as they are routed. */
  private boolean isRouted(TablePlan plan) {
    if (plan.lead().isRouted()) {
      routed.add(plan.name());
      change(plan.name(), new Change(false, 0));
    }
    return plan.lead().isRouted();
  }

  private static String routedPrefix(TableName source) {
    return source.qualified() + "\0";
  }

  private static void add(Map<String, String> stored, String name, long more) {
    long rows = least(stored, name) + more;
    stored.compute(name, (unused, old) -> rows > 0 ? Long.toString(rows) : null);
  }

  private static long least(Map<String, String> stored, String name) {
    return Long.parseLong(stored.getOrDefault(name, "0"));
  }

  private synchronized void change(TableName table, Change change) {
    for (SinkSession session : attempt.fanOut.active()) {
      pending
          .computeIfAbsent(session.destination, unused -> new HashMap<>())
          .merge(table, change, Change::then);
    }
  }
}
