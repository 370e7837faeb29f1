package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The run loop of an incremental read: polls, each of a fresh source, and one epoch after another.
 */
final class IncrementalRead {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

  private final Job job;
  private final RunState state;
  private final Attempt attempt;
  // Tables with rows in this epoch that their position does not cover yet.
  private final Set<TableName> uncovered = new HashSet<>();
  private final Epochs epochs;
  private long epochRows;
  private boolean pending;

  IncrementalRead(Job job, RunState state, Attempt attempt) {
    this.job = job;
    this.state = state;
    this.attempt = attempt;
    epochs = new Epochs(job, state, attempt);
  }

  void run() {
    try (epochs) {
      List<SourceTable> tables = epochs.open(this::resumeSource);
      if (epochs.goal().isPresent()) {
        catchUp(tables, epochs.goal().get());
        throw state.restart;
      }
      poll(tables);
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
    Positions positions = epochs.positions();
    Identity.refuseNarrowerSelection(job, positions);
    Resume resume =
        job.reading().resume(positions.ofSource(), epochs.goal().map(Positions::ofSource));
    // The goal's tables, also those that this run leaves out, since their positions are taken on.
    Selection selection =
        epochs
            .goal()
            .filter(goal -> job.reading().selection().query().isEmpty())
            .map(
                goal ->
                    new Selection(
                        goal.tables().stream().map(TableName::qualified).toList(),
                        Optional.empty(),
                        Set.of(),
                        true))
            .orElseGet(state.agenda::selection);
    List<SourceTable> tables =
        attempt.openSource(
            selection, false, (source, context) -> job.resumable(source).resume(context, resume));
    epochs.checkOwnership(tables);
    // A poll of files offers only the tables that have new ones.
    if (epochs.goal().isEmpty()
        && state.agenda.isWhole()
        && tables.stream()
            .map(table -> table.resource().name())
            .collect(Collectors.toSet())
            .containsAll(positions.tables())) {
      attempt.planner.requireUsed(tables);
    }
    return tables;
  }

  /** It is one epoch, since only the goal is a position that the other destinations share. */
  private void catchUp(List<SourceTable> tables, Positions goal) {
    List<Flow> flows =
        attempt.plan(
            tables.stream()
                .filter(table -> goal.find(table.resource().name()).isPresent())
                .toList(),
            epochs.positions());
    flows.forEach(flow -> refuseMisfit(flow, goal));
    flows.forEach(this::ensure);
    attempt.copy(
        flows,
        (flow, batch) -> {
          if (state.isStopping()) {
            throw state.stopped;
          }
        });
    epochs.commitGoal();
  }

  private void poll(List<SourceTable> tables) {
    List<Flow> flows = attempt.plan(tables, epochs.positions());
    flows.forEach(this::ensure);
    attempt.copy(flows, this::written);
    if (!uncovered.isEmpty()) {
      throw new IllegalStateException(
          "The source did not advance after its last rows of " + uncovered);
    }
    if (pending) {
      commit();
    }
    attempt.closeSource();
    state.stepped();
  }

  private void ensure(Flow flow) {
    Positions positions = epochs.positions();
    Optional<Position> before = positions.find(flow.name());
    List<SchemaChange> changes;
    try {
      changes = before.map(old -> SchemaDrift.between(old.written(), flow)).orElse(List.of());
    } catch (OutfallException e) {
      throw job.endpoints().reading(e, flow.name());
    }
    if (attempt.ensure(flow, changes)) {
      pending = true;
      before.ifPresent(old -> positions.put(flow.name(), Position.of(flow, old.source())));
    }
  }

  /** Runs on the lane's writing thread, while this object's own waits for that. */
  private void written(Flow flow, Batch batch) {
    pending = true;
    epochRows += batch.rowCount();
    Optional<VersionedBytes> delta = batch.checkpointDelta();
    if (delta.isEmpty()) {
      uncovered.add(flow.name());
      return;
    }
    uncovered.remove(flow.name());
    Positions positions = epochs.positions();
    Optional<VersionedBytes> before = positions.find(flow.name()).map(Position::source);
    positions.put(flow.name(), Position.of(flow, source().merge(before, delta.get())));
    // Writes that already last are covered at once, so that a crash repeats as few as can be.
    boolean lasting = attempt.outlets.allAre(Capabilities.Durability.AFTER_APPLY);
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

  /** A new destination has no position that could tell, yet it is about to take on the goal's. */
  private void refuseMisfit(Flow flow, Positions goal) {
    try {
      goal.find(flow.name()).orElseThrow().refuseMisfit(flow.name(), flow.lead().transform);
    } catch (OutfallException e) {
      throw job.endpoints().writing(e, flow.name());
    }
  }
}
