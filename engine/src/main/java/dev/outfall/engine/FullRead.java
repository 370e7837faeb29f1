package dev.outfall.engine;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceTable;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** The run loop of a full read: one epoch, which keeps no position. */
record FullRead(Job job, RunState state, Planner planner, Attempt attempt) {
  void run() {
    // The source comes first, so that a missing one leaves the destination untouched.
    List<SourceTable> tables =
        attempt.openSource(mayStartOver() ? Source::openOnSample : Source::open);
    if (tables.isEmpty()) {
      state.warn("There are no tables in " + job.endpoints().source() + ".");
    }
    attempt.outlet.context.begin(new Epoch(job.name(), UUID.randomUUID().toString(), 0));
    attempt.openSink();
    List<Route> routes =
        attempt.reading(() -> planner.plan(attempt.sink, tables, new Positions(Checkpoint.START)));
    attempt.openLetters(Optional.empty());
    routes.forEach(route -> attempt.ensure(route, List.of()));
    attempt.copy(routes, (route, batch) -> {});
    // The source's locks and snapshot are of no more use, and could stand in the commit's way.
    attempt.closeSource();
    attempt.commit(Optional::empty);
  }

  private boolean mayStartOver() {
    return !state.contradicted
        && job.sources().renewable
        && job.sinks().renewable
        && attempt.sink.capabilities().durability() == Capabilities.Durability.AFTER_COMMIT;
  }
}
