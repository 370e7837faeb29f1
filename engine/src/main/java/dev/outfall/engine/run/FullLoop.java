package dev.outfall.engine.run;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.deadletter.DeadLetterQueue;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.report.RunState;
import java.util.List;

/**
 * The run loop of a full read: one epoch, which keeps no position. Where a table may fail on its
 * own, each is an attempt and an epoch.
 */
final class FullLoop {
  private FullLoop() {}

  static Outcome run(Attempt attempt) {
    Job job = attempt.job;
    RunState state = attempt.state;
    TableQueue tableQueue = attempt.tableQueue;
    boolean mayStartOver =
        !state.contradicted && job.isRenewable() && attempt.fanOut.allAre(Durability.AFTER_COMMIT);
    // The source comes first, so that a missing one leaves the destination untouched.
    List<SourceTable> found =
        attempt.openSource(
            tableQueue.selection(), false, mayStartOver ? Source::openOnSample : Source::open);
    if (found.isEmpty() && state.failedTables.isEmpty()) {
      state.warn("There are no tables in " + job.errors().source() + ".");
    }
    if (tableQueue.isWhole()) {
      attempt.planner.requireUsed(found);
    }
    boolean oneByOne = job.output().failures().skipTables() && !found.isEmpty();
    if (!oneByOne && !job.scripts().before().isEmpty()) {
      // A wrong transform is refused before the user's SQL changes anything.
      found.forEach(table -> attempt.planner.transformOf(table, TransformSpec.NONE));
    }
    attempt.openForOneCommit();
    if (oneByOne && tableQueue.list(found)) {
      // Only all tables together show which would land in one, or in one that is read.
      attempt.planner.refuseClashes(attempt.fanOut, found);
    }
    List<TablePlan> plans =
        attempt.plan(oneByOne ? tableQueue.next(found) : found, new Positions(Checkpoint.START));
    ShapeNotes notes = new ShapeNotes(attempt, plans);
    attempt.openDeadLetters(DeadLetterQueue::openForOneCommit);
    plans.forEach(plan -> attempt.ensure(plan, List.of()));
    attempt.copy(plans, (plan, batch) -> true);
    // The source's locks and snapshot are of no more use, and could stand in the commit's way.
    attempt.closeSource();
    notes.beforeCommit();
    attempt.commitAll();
    notes.afterCommit();
    return oneByOne && tableQueue.advance() ? Outcome.RESTART : Outcome.DONE;
  }
}
