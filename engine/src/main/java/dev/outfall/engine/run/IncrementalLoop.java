package dev.outfall.engine.run;

import static dev.outfall.engine.error.FailureSignal.supplying;
import static java.util.stream.Collectors.toSet;

import dev.outfall.api.Batch;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.Report;
import dev.outfall.engine.audit.AuditLog;
import dev.outfall.engine.checkpoint.Position;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.ReadSpec;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.plan.ColumnGuard;
import dev.outfall.engine.plan.SchemaDrift;
import dev.outfall.engine.plan.SnapshotPlanner;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.value.Mask;
import dev.outfall.engine.write.Lane;
import dev.outfall.engine.write.SinkSession;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/**
 * The run loop of an incremental read: polls, each of a fresh source, and one epoch after another.
 */
final class IncrementalLoop implements CheckpointCoordinator.ModeHooks {

  private static final Duration BETWEEN_SERVICES = Duration.ofMillis(50);
  private static final int IDLE_POLLS_PER_LOOK = 10;
  private static final Duration BETWEEN_LOOKS = Duration.ofSeconds(15);

  private final ReadSpec input;
  private final TableRules rules;

  private final RunState state;
  private final Attempt attempt;
  // Tables with rows in this epoch that their position does not cover yet.
  private final Set<TableName> uncovered = new HashSet<>();
  private final CheckpointCoordinator checkpoints;
  private final Auditing auditing;
  private final EmptiedTables emptied;
  // Whether the epoch holds a fresh copy, which readers must see whole.
  private boolean replacing;
  private long epochRows;
  private long idlePolls;
  private long lastCommit = System.nanoTime();
  private long lastLook = lastCommit;
  private boolean pending;
  private boolean polled;

  IncrementalLoop(Attempt attempt, AuditLog audit) {
    auditing = new Auditing(attempt, audit);
    this.attempt = attempt;
    input = attempt.job.input();
    rules = attempt.job.rules();

    state = attempt.state;
    checkpoints = new CheckpointCoordinator(attempt, this);
    emptied = new EmptiedTables(attempt, checkpoints);
  }

  Outcome run() {
    try (checkpoints;
        auditing) {
      Optional<List<SourceTable>> tables = checkpoints.open(this::resumeSource);
      if (tables.isEmpty()) {
        return Outcome.RESTART;
      }
      attempt.fanOut.deletedVersions.resume(
          checkpoints.of(attempt.fanOut.first()).get(StateKey.DELETED),
          checkpoints.positions().tables(),
          state::warn);
      if (checkpoints.goal().isPresent()) {
        return catchUp(tables.get(), checkpoints.goal().get());
      }
      Outcome outcome = poll(tables.get());
      while (outcome == Outcome.DONE && input.follow()) {
        attempt.enter(Report.Phase.WAITING);
        if (!pause()) {
          state.cancellation.check();
          break;
        }
        outcome = poll(resumeSource());
      }
      return outcome;
    }
  }

  @Override
  public void beforeCommit(DestinationCheckpoint own) {
    own.set(StateKey.DELETED, attempt.fanOut.deletedVersions.words());
    emptied.beforeCommit(own);
    auditing.beforeCommit(own);
  }

  @Override
  public void afterCommit(DestinationCheckpoint own, Checkpoint stored) {
    auditing.afterCommit(own, stored);
  }

  /** Waits for the next poll and serves the audit meanwhile. It says whether to go on. */
  private boolean pause() {
    Duration interval =
        input
            .pollInterval()
            .orElse(PollPace.after(Duration.ofNanos(System.nanoTime() - lastCommit)));
    if (input.mending().audit().isEmpty()) {
      return state.pause(interval);
    }
    Auditing.Hands hands =
        new Auditing.Hands(
            checkpoints,
            (table, reason) -> {
              state.warn("Copying " + table + " afresh: " + reason + ".");
              checkpoints.positions().expire(table);
              checkpoints.commit();
            });
    auditing.start(checkpoints);
    long end = System.nanoTime() + interval.toNanos();
    do {
      if (!state.pause(Collections.min(List.of(interval, BETWEEN_SERVICES)))) {
        return false;
      }
      auditing.serve(hands);
      attempt.enter(Report.Phase.WAITING);
    } while (System.nanoTime() - end < 0 && !state.hurried.getAndSet(false));
    return true;
  }

  private List<SourceTable> resumeSource() {
    auditing.beginPoll();
    Positions positions = checkpoints.positions();
    checkpoints.ownership.refuseNarrowerSelection(input.selection(), positions);
    Optional<Positions> goal = checkpoints.goal();
    Resume resume =
        input.resume(positions.inClear(rules.mask()), goal.map(end -> end.inClear(rules.mask())));
    // The goal's tables, also those that this run leaves out, since their positions are taken on.
    Selection selection = attempt.tableQueue.selection();
    if (goal.isPresent() && selection.query().isEmpty()) {
      List<String> names = goal.get().tables().stream().map(TableName::qualified).toList();
      selection =
          new Selection(names, Optional.empty(), Set.of(), true, List.of(), selection.queries());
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
    checkpoints.checkShapes(tables);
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
    Outcome outcome = copy(plans, (plan, batch) -> !state.isStopping());
    if (outcome != Outcome.DONE) {
      return outcome;
    }
    checkpoints.commitGoal();
    return Outcome.RESTART;
  }

  private Outcome poll(List<SourceTable> tables) {
    // The reader is ahead of the commits, so all those of one poll share their time.
    attempt.fanOut.clock.renew();
    List<TablePlan> plans = attempt.plan(tables, checkpoints.positions());
    emptied.refuse(plans, !polled);
    Outcome outcome = copy(plans, this::written);
    if (outcome != Outcome.DONE) {
      return outcome;
    } else if (!uncovered.isEmpty()) {
      throw new IllegalStateException(
          "The source did not advance after its last rows of " + uncovered);
    }
    if (pending || checkpoints.hasUnstoredState()) {
      commit();
    } else if (++idlePolls % IDLE_POLLS_PER_LOOK == 0
        || System.nanoTime() - lastLook > BETWEEN_LOOKS.toNanos()) {
      lastLook = System.nanoTime();
      checkpoints.checkFence();
    }
    attempt.closeSource();
    state.countSuccess();
    auditing.endPoll();
    return outcome;
  }

  /** A table whose position was forgotten for a fresh copy loses its old rows in the same epoch. */
  private Outcome copy(List<TablePlan> plans, Lane.Listener listener) {
    List<TablePlan> rows = new ArrayList<>();
    List<TablePlan> truncates = new ArrayList<>();
    for (TablePlan plan : plans) {
      Optional<Resource> before = checkpoints.positions().forgotten(plan.name());
      if (before.isEmpty()) {
        rows.add(deletingWhatLeaves(plan));
        ensure(rows.get(rows.size() - 1));
        continue;
      } else if (polled) {
        // A sink replaces a table only when it first meets it.
        return Outcome.RESTART;
      }
      TablePlan afresh = SnapshotPlanner.ofCursor(plan);
      attempt.ensure(afresh, SchemaDrift.afresh(before.get(), afresh, Map.of()));
      SnapshotPlanner.truncateOfCursor(afresh).ifPresent(truncates::add);
      rows.add(afresh);
      replacing = true;
      pending = true;
    }
    polled = true;
    Outcome outcome = truncates.isEmpty() ? Outcome.DONE : attempt.copyUnlessStopped(truncates);
    return outcome == Outcome.DONE ? attempt.copy(rows, emptied.noting(listener)) : outcome;
  }

  /**
   * Has the rows that fail the filter deleted, if the destinations may hold an earlier state of
   * them. A stream would show their keys, and in a shared table they may be another pipeline's.
   */
  private TablePlan deletingWhatLeaves(TablePlan plan) {
    TableWrite lead = plan.lead();
    Optional<WriteMode> chosen = rules.of(plan.name()).mode();
    if (lead.transform.filter.isEmpty()
        || input.cursors().isEmpty()
        || lead.isRouted()
        || checkpoints.positions().find(plan.name()).isEmpty()
        || chosen.filter(mode -> mode != WriteMode.MERGE).isPresent()
        || lead.from.resource().key().equals(List.of(cursorOf(plan)))
        || !plan.writes().stream()
            .allMatch(
                write ->
                    write.policy.mode().needsKey()
                        && write.destination.takes(WriteMode.MERGE)
                        && write.destination.takes(WriteMode.REPLACE))
        || checkpoints.isShared(plan.name())) {
      return plan;
    }
    lead.transform.deleteWhatLeaves();
    return new TablePlan(
        plan.writes().stream().map(write -> write.under(WriteMode.MERGE)).toList());
  }

  private String cursorOf(TablePlan plan) {
    return input
        .resume(Checkpoint.START, Optional.empty())
        .cursorOf(plan.name(), plan.lead().transform.guarded.names());
  }

  private void ensure(TablePlan plan) {
    Optional<Position> before = checkpoints.positions().find(plan.name());
    Position.Secrecy secrecy = secrecyOf(plan);
    List<SchemaChange> changes =
        before
            .map(old -> SchemaDrift.between(attempt.job.output(), old.written(), plan))
            .orElse(List.of());
    if (before.isEmpty() && plan.lead().isRouted() && !input.cursors().isEmpty()) {
      BiConsumer<SinkSession, TableWrite> list =
          (session, write) -> new RoutedTables(checkpoints.of(session), write).begin();
      attempt.failure.interruptibly(() -> attempt.fanOut.inTurn(plan, list));
    }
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
    if (replacing && !lasting) {
      return !stopping;
    } else if (uncovered.isEmpty() && (lasting || stopping || epochRows >= input.chunkRows())) {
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
    lastCommit = System.nanoTime();
    epochRows = 0;
    pending = false;
    replacing = false;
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
    String cursor = cursorOf(plan);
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
