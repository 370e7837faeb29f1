package dev.outfall.engine.run;

import dev.outfall.api.Batch;
import dev.outfall.api.sink.RowCounter;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.write.Lane;
import dev.outfall.engine.write.SinkSession;
import java.util.List;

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
        attempt.failure.interruptibly(() -> attempt.fanOut.inTurn(plan, this::refuse));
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

  private void refuse(SinkSession session, TableWrite write) {
    if (write.policy.mode().needsKey()
        && checkpoints.of(session).get(StateKey.ROWS).containsKey(write.name().qualified())
        && session.sink instanceof RowCounter counter
        && counter.countRows(write.to.name(), 1).orElse(1) == 0) {
      throw Errors.conflict("the table " + write.to.name() + " has a checkpoint, but was emptied")
          .about(write.name())
          .hint(
              "To copy it afresh, run %s.%s"
                  .formatted(
                      Errors.resetOf(write.name()),
                      write.destination.takes(WriteMode.APPEND)
                          ? " If it is emptied on purpose, pass --write append."
                          : ""));
    }
  }
}
