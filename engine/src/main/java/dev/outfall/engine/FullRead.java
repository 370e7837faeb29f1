package dev.outfall.engine;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceTable;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * The run loop of a full read: one epoch, which keeps no position. Where a table may fail on its
 * own, each is an attempt and an epoch.
 */
record FullRead(Job job, RunState state, Attempt attempt) {
  void run() {
    // The source comes first, so that a missing one leaves the destination untouched.
    List<SourceTable> found =
        attempt.openSource(
            state.agenda.selection(), false, mayStartOver() ? Source::openOnSample : Source::open);
    if (found.isEmpty() && state.agenda.failures().isEmpty()) {
      state.warn("There are no tables in " + job.endpoints().source() + ".");
    }
    if (state.agenda.isWhole()) {
      attempt.planner.requireUsed(found);
    }
    boolean oneByOne = job.failures().skipTables() && !found.isEmpty();
    Epoch epoch = new Epoch(job.name(), UUID.randomUUID().toString(), 0);
    attempt.outlets.all.forEach(outlet -> outlet.context.begin(epoch));
    attempt.openSinks();
    if (oneByOne && state.agenda.list(found)) {
      // Only all tables together show which would land in one, or in one that is read.
      attempt.planner.refuseClashes(attempt.outlets, found);
    }
    List<Flow> flows =
        attempt.plan(oneByOne ? state.agenda.next(found) : found, new Positions(Checkpoint.START));
    attempt.openLetters(outlet -> Optional.empty());
    flows.forEach(flow -> attempt.ensure(flow, List.of()));
    attempt.copy(flows, (flow, batch) -> {});
    // The source's locks and snapshot are of no more use, and could stand in the commit's way.
    attempt.closeSource();
    attempt.commit(Attempt.Checkpoints.NONE);
    if (oneByOne && state.agenda.advance()) {
      throw state.restart;
    }
  }

  private boolean mayStartOver() {
    return !state.contradicted
        && job.isRenewable()
        && attempt.outlets.allAre(Capabilities.Durability.AFTER_COMMIT);
  }
}
