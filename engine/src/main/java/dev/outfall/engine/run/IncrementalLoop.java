package dev.outfall.engine.run;

import static dev.outfall.engine.error.FailureSignal.supplying;
import static java.util.stream.Collectors.toSet;

import dev.outfall.api.Batch;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.Report;
import dev.outfall.engine.checkpoint.Position;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.ReadSpec;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.plan.ColumnGuard;
import dev.outfall.engine.plan.SchemaDrift;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.value.Mask;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The run loop of an incremental read: polls, each of a fresh source, and one epoch after another.
 */
final class IncrementalLoop {
  private static final Duration POLL_INTERVAL = Duration.ofSeconds(1);

  private static final int IDLE_POLLS_PER_LOOK = 10;

  private final ReadSpec input;
  private final TableRules rules;

  private final RunState state;
  private final Attempt attempt;
  // Tables with rows in this epoch that their position does not cover yet.
  private final Set<TableName> uncovered = new HashSet<>();
  private final CheckpointCoordinator checkpoints;
  private long epochRows;
  private long idlePolls;
  private boolean pending;

  IncrementalLoop(Attempt attempt) {
    this.attempt = attempt;
    input = attempt.job.input();
    rules = attempt.job.rules();

    state = attempt.state;
    checkpoints = new CheckpointCoordinator(attempt);
  }

  Outcome run() {
    try (checkpoints) {
      Optional<List<SourceTable>> tables = checkpoints.open(this::resumeSource);
      if (tables.isEmpty()) {
        return Outcome.RESTART;
      } else if (checkpoints.goal().isPresent()) {
        return catchUp(tables.get(), checkpoints.goal().get());
      }
      Outcome outcome = poll(tables.get());
      while (outcome == Outcome.DONE && input.follow()) {
        attempt.enter(Report.Phase.WAITING);
        if (!state.pause(input.pollInterval().orElse(POLL_INTERVAL))) {
          state.cancellation.check();
          break;
        }
        outcome = poll(resumeSource());
      }
      return outcome;
    }
  }

  private List<SourceTable> resumeSource() {
    Positions positions = checkpoints.positions();
    checkpoints.ownership.refuseNarrowerSelection(input.selection(), positions);
    Optional<Positions> goal = checkpoints.goal();
    Resume resume =
        input.resume(positions.inClear(rules.mask()), goal.map(end -> end.inClear(rules.mask())));
    // The goal's tables, also those that this run leaves out, since their positions are taken on.
    Selection selection = attempt.tableQueue.selection();
    if (goal.isPresent() && selection.query().isEmpty()) {
      List<String> names = goal.get().tables().stream().map(TableName::qualified).toList();
      selection = new Selection(names, Optional.empty(), Set.of(), true);
    }
    List<SourceTable> tables =
        attempt.openSource(
            selection, false, (source, context) -> input.resumable(source).resume(context, resume));
    // Files come and go with columns of their own.
    if (!input.cursors().isEmpty()) {
      Set<TableName> held =
          goal.isEmpty()
              ? new NewTableGuard(rules, input.selection(), state, checkpoints).among(tables)
              : Set.of();
      tables = tables.stream().filter(table -> !held.contains(table.resource().name())).toList();
      new ColumnGuard(rules, input.errors()).ofCatalog(tables, positions);
    }
    checkpoints.checkOwnership(tables);
    // A poll of files offers only the tables that have new ones.
    Set<TableName> offered = tables.stream().map(own -> own.resource().name()).collect(toSet());
    if (goal.isEmpty() && attempt.tableQueue.isWhole() && offered.containsAll(positions.tables())) {
      attempt.planner.requireUsed(tables);
    }
    return tables;
  }

  /** Catches up in one epoch, since the other destinations share no position before the goal. */
  private Outcome catchUp(List<SourceTable> tables, Positions goal) {
    List<SourceTable> reached =
        tables.stream().filter(table -> goal.find(table.resource().name()).isPresent()).toList();
    List<TablePlan> plans = attempt.plan(reached, checkpoints.positions());
    for (TablePlan plan : plans) {
      // Against the goal, since a new destination has no position of its own yet.
      Position end = goal.find(plan.name()).orElseThrow();
      Runnable check = () -> end.refuseMisfit(plan.name(), plan.lead().transform);
      input.errors().write(plan.name(), supplying(check));
    }
    plans.forEach(this::ensure);
    Outcome outcome = attempt.copyUnlessStopped(plans);
    if (outcome != Outcome.DONE) {
      return outcome;
    }
    checkpoints.commitGoal();
    return Outcome.RESTART;
  }

  private Outcome poll(List<SourceTable> tables) {
    List<TablePlan> plans = attempt.plan(tables, checkpoints.positions());
    plans.forEach(this::ensure);
    Outcome outcome = attempt.copy(plans, this::written);
    if (outcome != Outcome.DONE) {
      return outcome;
    } else if (!uncovered.isEmpty()) {
      throw new IllegalStateException(
          "The source did not advance after its last rows of " + uncovered);
    }
    if (pending || checkpoints.hasUnstoredState()) {
      commit();
    } else if (++idlePolls % IDLE_POLLS_PER_LOOK == 0) {
      checkpoints.checkFence();
    }
    attempt.closeSource();
    state.countSuccess();
    return outcome;
  }

  private void ensure(TablePlan plan) {
    Optional<Position> before = checkpoints.positions().find(plan.name());
    Position.Secrecy secrecy = secrecyOf(plan);
    List<SchemaChange> changes =
        before
            .map(old -> SchemaDrift.between(attempt.job.output(), old.written(), plan))
            .orElse(List.of());
    if (attempt.ensure(plan, changes)) {
      pending = true;
      before.ifPresent(old -> moveTo(plan, secrecy, old.inClear(plan.name(), rules.mask())));
    }
  }

  /** Runs on the lane's writing thread, while the run's thread waits. It says whether to go on. */
  private boolean written(TablePlan plan, Batch batch) {
    pending = true;
    epochRows += batch.rowCount();
    Optional<VersionedBytes> delta = batch.checkpointDelta();
    if (delta.isEmpty()) {
      uncovered.add(plan.name());
      return true;
    }
    uncovered.remove(plan.name());
    Positions positions = checkpoints.positions();
    Optional<VersionedBytes> before =
        positions.find(plan.name()).map(old -> old.inClear(plan.name(), rules.mask()));
    moveTo(plan, secrecyOf(plan), source().merge(before, delta.get()));
    // Writes that already last are covered at once, so that a crash repeats as few as can be.
    boolean lasting = attempt.fanOut.allAre(Durability.AFTER_APPLY);
    boolean stopping = state.isStopping();
    if (uncovered.isEmpty() && (lasting || stopping || epochRows >= input.chunkRows())) {
      commit();
      if (stopping) {
        return false;
      }
      attempt.enter(Report.Phase.COPYING);
    }
    return true;
  }

  private void commit() {
    checkpoints.commit();
    epochRows = 0;
    pending = false;
    source().acknowledge(checkpoints.positions().inClear(rules.mask()));
  }

  private void moveTo(TablePlan plan, Position.Secrecy secrecy, VersionedBytes source) {
    Position clear = plan.positionAt(source);
    Positions positions = checkpoints.positions();
    positions.put(
        plan.name(),
        secrecy == Position.Secrecy.CLEAR
            ? clear
            : clear.encrypted(rules.mask().orElseThrow(), secrecy));
  }

  private Position.Secrecy secrecyOf(TablePlan plan) {
    GuardedColumns columns = plan.lead().transform.guarded;
    if (input.cursors().isEmpty() || columns.equals(GuardedColumns.NONE)) {
      return Position.Secrecy.CLEAR;
    }
    String cursor =
        input.resume(Checkpoint.START, Optional.empty()).cursorOf(plan.name(), columns.names());
    if (columns.of(cursor) == GuardedColumns.Guard.OPEN) {
      return columns.guards().contains(GuardedColumns.Guard.MASKED)
          ? Position.Secrecy.ENCRYPTED
          : Position.Secrecy.CLEAR;
    } else if (rules.mask().isEmpty()) {
      throw Errors.usage(
              "the checkpoint of %s would hold a value of its cursor \"%s\""
                  .formatted(plan.name(), cursor))
          .during(columns.of(cursor).isNamed() ? "use --exclude" : "use --select")
          .hint(
              "Set %s to a long random secret, the same for every run, to have it encrypted."
                  .formatted(Mask.VARIABLE));
    }
    return Position.Secrecy.HIDDEN_CURSOR;
  }

  private ResumableSource source() {
    return input.resumable(attempt.source());
  }
}
