package dev.outfall.engine.run;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.Batch;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.RowCounter;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.write.Lane;
import dev.outfall.engine.write.SinkSession;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * Stops a keyed incremental read whose table someone else has emptied, as no poll would bring those
 * rows again. Old rows may be pruned, so one row is enough. A fresh copy would double the rows of a
 * user who drains the table on purpose.
 */
final class EmptiedTables {
  private final Attempt attempt;
  private final CheckpointCoordinator checkpoints;
  private final RowCounts counts;
  private final boolean watches;

  EmptiedTables(Attempt attempt, CheckpointCoordinator checkpoints) {
    this.attempt = attempt;
    this.checkpoints = checkpoints;
    counts = new RowCounts(attempt);
    // An audit fills such a table again, and the user's SQL may well be what empties it.
    watches =
        attempt.job.input().mending().audit().isEmpty() && !attempt.job.scripts().mayChangeRows();
  }

  /** Comes before a poll's rows. After the first, a table is looked at only if it gets some. */
  void refuse(List<TablePlan> plans, boolean first) {
    for (TablePlan plan : plans) {
      if (checkpoints.positions().find(plan.name()).isEmpty()) {
        counts.clear(plan.name());
      } else if (isWatched(plan) && (first || plan.lead().from.estimatedRows().orElse(1) > 0)) {
        BiConsumer<SinkSession, TableWrite> look =
            (session, write) -> refuse(session, write.name(), write.to.name(), write.policy.mode());
        attempt.failure.interruptibly(() -> attempt.fanOut.inTurn(plan, look));
      }
    }
    if (watches && first && attempt.job.input().cursors().isEmpty()) {
      refuseAmongIdle(plans);
    }
  }

  /** A poll of files offers only the tables that have new ones. */
  private void refuseAmongIdle(List<TablePlan> offered) {
    Set<TableName> busy = offered.stream().map(TablePlan::name).collect(toSet());
    TableRules rules = attempt.job.rules();
    for (TableName table : checkpoints.positions().tables()) {
      if (!busy.contains(table) && attempt.tableQueue.selection().covers(table)) {
        Resource written = checkpoints.positions().written(table).orElseThrow();
        Consumer<SinkSession> look =
            session ->
                refuse(
                    session,
                    table,
                    written.name(),
                    rules
                        .mode()
                        .writeMode(
                            rules.of(table),
                            session.destination.capabilities(),
                            !written.key().isEmpty()));
        attempt.failure.interruptibly(() -> attempt.fanOut.inTurn(look));
      }
    }
  }

  Lane.Listener noting(Lane.Listener other) {
    return new Lane.Listener() {
      @Override
      public void writing(TablePlan plan, Batch batch) {
        note(plan, batch);
      }

      @Override
      public boolean written(TablePlan plan, Batch batch) {
        return other.written(plan, batch);
      }
    };
  }

  /** The key of a batch's last row is there afterwards, unless that row deletes it. */
  private void note(TablePlan plan, Batch batch) {
    if (batch.rowCount() > 0) {
      counts.clear(plan.name());
      if (isWatched(plan) && !plan.lead().policy.deletes(batch, batch.rowCount() - 1)) {
        counts.addSnapshot(plan, 1);
      }
    }
  }

  void beforeCommit(DestinationCheckpoint own) {
    counts.store(own);
  }

  private boolean isWatched(TablePlan plan) {
    return watches && plan.writes().stream().anyMatch(write -> write.policy.mode().needsKey());
  }

  private void refuse(SinkSession session, TableName table, TableName there, WriteMode mode) {
    if (mode.needsKey()
        && checkpoints.of(session).get(StateKey.ROWS).containsKey(table.qualified())
        && session.sink instanceof RowCounter counter
        && counter.countRows(there, 1).orElse(1) == 0) {
      throw Errors.conflict("the table " + there + " has a checkpoint, but was emptied")
          .about(table)
          .hint(
              "To copy it afresh, run %s.%s"
                  .formatted(
                      Errors.resetOf(table),
                      session.destination.takes(WriteMode.APPEND)
                          ? " If it is emptied on purpose, pass --write append."
                          : ""));
    }
  }
}
