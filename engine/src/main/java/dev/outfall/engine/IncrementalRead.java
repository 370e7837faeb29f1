package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.SourceTable;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The run loop of an incremental read: polls, each of a fresh source, and one epoch after another.
 */
final class IncrementalRead {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

  private final Job job;
  private final RunState state;
  private final Planner planner;
  private final Attempt attempt;
  // Tables with rows in this epoch that their position does not cover yet.
  private final Set<TableName> uncovered = new HashSet<>();
  private final Epochs epochs;
  private long epochRows;
  private boolean pending;

  IncrementalRead(Job job, RunState state, Planner planner, Attempt attempt) {
    this.job = job;
    this.state = state;
    this.planner = planner;
    this.attempt = attempt;
    epochs = new Epochs(job, state, attempt);
  }

  void run() {
    try (epochs) {
      poll(epochs.open(this::resumeSource));
      Duration interval = job.reading().pollInterval().orElse(POLL_INTERVAL);
      while (job.reading().follow()) {
        attempt.enter(Report.Phase.WAITING);
        if (!state.pause(interval)) {
          state.cancellation.check();
          break;
        }
        poll(resumeSource());
      }
    }
  }

  private List<SourceTable> resumeSource() {
    Identity.refuseNarrowerSelection(job, epochs.positions());
    Resume resume = job.reading().resume(epochs.positions().ofSource());
    List<SourceTable> tables =
        attempt.openSource((source, context) -> job.resumable(source).resume(context, resume));
    epochs.checkOwnership(tables);
    return tables;
  }

  private void poll(List<SourceTable> tables) {
    List<Route> routes =
        attempt.reading(() -> planner.plan(attempt.sink, tables, epochs.positions()));
    routes.forEach(this::ensure);
    attempt.copy(routes, this::written);
    if (!uncovered.isEmpty()) {
      throw new IllegalStateException(
          "The source did not advance after its last rows of " + uncovered);
    }
    if (pending) {
      commit();
    }
    attempt.closeSource();
    state.steps.incrementAndGet();
  }

  private void ensure(Route route) {
    Positions positions = epochs.positions();
    Optional<Position> before = positions.find(route.name());
    List<SchemaChange> changes;
    try {
      changes = before.map(old -> SchemaDrift.between(old.written(), route)).orElse(List.of());
    } catch (OutfallException e) {
      throw job.endpoints().reading(e, route.name());
    }
    if (attempt.ensure(route, changes)) {
      pending = true;
      before.ifPresent(old -> positions.put(route.name(), new Position(route.to, old.source())));
    }
  }

  /** Runs on the lane's writing thread, while this object's own waits for that. */
  private void written(Route route, Batch batch) {
    pending = true;
    epochRows += batch.rowCount();
    Optional<VersionedBytes> delta = batch.checkpointDelta();
    if (delta.isEmpty()) {
      uncovered.add(route.name());
      return;
    }
    uncovered.remove(route.name());
    Positions positions = epochs.positions();
    Optional<VersionedBytes> before = positions.find(route.name()).map(Position::source);
    positions.put(route.name(), new Position(route.to, source().merge(before, delta.get())));
    // Writes that already last are covered at once, so that a crash repeats as few as can be.
    boolean lasting =
        attempt.sink.capabilities().durability() == Capabilities.Durability.AFTER_APPLY;
    boolean stopping = state.isStopping();
    if (uncovered.isEmpty() && (lasting || stopping || epochRows >= job.reading().chunkRows())) {
      commit();
      if (stopping) {
        throw state.stopped;
      }
      attempt.enter(Report.Phase.COPYING);
    }
  }

  private void commit() {
    epochs.commit();
    epochRows = 0;
    pending = false;
    source().acknowledge(epochs.positions().ofSource());
  }

  private ResumableSource source() {
    return job.resumable(attempt.source());
  }
}
