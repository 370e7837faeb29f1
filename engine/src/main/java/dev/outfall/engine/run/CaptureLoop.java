package dev.outfall.engine.run;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.engine.audit.AuditLog;
import dev.outfall.engine.checkpoint.Load;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.embed.ForeachBatchSink;
import dev.outfall.engine.error.ErrorContext;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.plan.ColumnGuard;
import dev.outfall.engine.plan.SchemaDrift;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.ChangeHistory;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.write.BadRow;
import dev.outfall.engine.write.SinkSession;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * The run loop of change capture: a snapshot of the tables that need one, and then the stream.
 *
 * <p>A destination that is behind another streams alone, and stops where that one stands. If it
 * needs a snapshot or other columns, it runs up to the present instead, and the other catches up in
 * turn.
 */
final class CaptureLoop implements CheckpointCoordinator.ModeHooks {

  private final Job job;
  private final ErrorContext errors;
  private final RunState state;
  private final Attempt attempt;
  private final CheckpointCoordinator checkpoints;
  private final ColumnGuard guards;
  private final RowCounts counts;
  private final Auditing auditing;
  private final WrittenTables tables;
  // The destinations in which this attempt has stored a place in the log.
  private final Set<SinkSession> advanced = new HashSet<>();

  CaptureLoop(Attempt attempt, AuditLog audit) {
    auditing = new Auditing(attempt, audit);
    this.attempt = attempt;
    job = attempt.job;
    errors = job.errors();
    state = attempt.state;
    checkpoints = new CheckpointCoordinator(attempt, this);
    guards = new ColumnGuard(job.rules(), errors);
    counts = new RowCounts(attempt);
    tables = new WrittenTables(attempt, checkpoints);
  }

  Outcome run() {
    try (checkpoints;
        auditing) {
      FeedOpener opener = new FeedOpener(attempt, checkpoints, guards);
      FeedOpener.Attached source = checkpoints.open(opener::attach).orElse(null);
      if (source == null
          || new HiddenLoads(attempt, checkpoints).settle(source.feed(), source.tables())) {
        return Outcome.RESTART;
      }
      opener.refuseStaleRows(source.feed());
      List<TablePlan> plans = attempt.plan(source.tables(), checkpoints.positions());
      plans.forEach(plan -> SchemaDrift.refuseOtherMode(errors, checkpoints.positions(), plan));
      plans.forEach(plan -> SchemaDrift.refuseUncovered(errors, checkpoints.positions(), plan));
      plans.forEach(this::adoptGuards);
      if (!state.stale.isEmpty()) {
        // Stored first, since their snapshot may replace the slot and then be cut off.
        checkpoints.commit();
        state.stale.clear();
        return Outcome.RESTART;
      }
      if (checkpoints.goal().isEmpty()
          && checkpoints.hasBegun()
          && checkpoints.hasUnstoredState()) {
        checkpoints.commit();
        // A sink replaces a table, or refuses its rows, only before its first commit.
        return Outcome.RESTART;
      }
      try {
        return capture(source.feed(), plans);
      } catch (OutfallException e) {
        expireDiverged(source.feed(), e);
        throw e;
      } finally {
        cleanUp(source.feed());
      }
    }
  }

  @Override
  public long rank(DestinationCheckpoint own) {
    return own.positions().place(job.input().feed(job.input().sources().first));
  }

  @Override
  public boolean liesBefore(BadRow bad, long rank) {
    return bad.position() != null && ChangeHistory.placeOf(bad.position()) < rank;
  }

  /** The log orders checkpoints, so no rounds are counted. */
  @Override
  public long nextRound(long round) {
    return round;
  }

  @Override
  public void beforeCommit(DestinationCheckpoint own) {
    counts.store(own);
    auditing.beforeCommit(own);
  }

  @Override
  public void afterCommit(DestinationCheckpoint own, Checkpoint stored) {
    auditing.afterCommit(own, stored);
    if (!advanced.contains(own.session)
        && !new Positions(stored).ofSource().equals(own.positions().ofSource())) {
      advanced.add(own.session);
    }
  }

  /** A table that lacks a row which a change needs is copied afresh, if mending is asked for. */
  private void expireDiverged(ChangeFeed feed, OutfallException error) {
    if (error.is(OutfallException.Situation.DIVERGED) && feed.isRelayed()) {
      error.hint(
          "The source may no longer have that row's first record. Have its rows sent again, run outfall reset with the same arguments, and set the option start to the time at which that began.");
    }
    if (!error.is(OutfallException.Situation.DIVERGED) || !job.input().mending().isAsked()) {
      return;
    }
    Positions positions = checkpoints.positions();
    for (TableName table : positions.tables()) {
      boolean named =
          error
              .tableName()
              .filter(name -> name.equals(table) || name.equals(tables.lastWritten(table).name()))
              .isPresent();
      if (named && !feed.keepsArchive(table)) {
        state.stale.add(table);
        state.warn("Copying " + table + " afresh: it has lost a row at the destination.");
      }
    }
  }

  private Outcome capture(ChangeFeed feed, List<TablePlan> plans) {
    Map<TableName, Load> unfinished = checkpoints.positions().loads();
    unfinished.values().removeIf(load -> load.next().isEmpty());
    Outcome outcome =
        attempt
            .fromSource(() -> feed.snapshot(unfinished.keySet()))
            .map(baseline -> copy(feed, baseline))
            .orElse(Outcome.DONE);
    if (outcome != Outcome.DONE) {
      return outcome;
    }
    Optional<Positions> exact =
        checkpoints
            .goal()
            .filter(goal -> tables.joining.isEmpty() && agree(goal, plans))
            .filter(goal -> feed.catchUpTo(goal.ofSource()));
    OptionalLong limit = exact.stream().mapToLong(goal -> goal.place(feed)).findFirst();
    ChangeReader reader =
        new ChangeReader(
            attempt, feed, guards, checkpoints.positions(), !tables.joining.isEmpty(), limit);
    outcome =
        new ChangeApplier(attempt, checkpoints, tables, counts, feed, reader).stream(auditing);
    if (outcome != Outcome.DONE) {
      return outcome;
    } else if (checkpoints.goal().isPresent() && exact.isEmpty() && !state.isStopping()) {
      tables.adoptCurrentColumns(plans);
    }
    boolean more = (job.input().follow() || checkpoints.goal().isPresent()) && !state.isStopping();
    return !tables.joining.isEmpty() ? Outcome.STOPPED : more ? Outcome.RESTART : Outcome.DONE;
  }

  private Outcome copy(ChangeFeed feed, ChangeFeed.Baseline baseline) {
    guards.ofCatalog(baseline.tables(), checkpoints.positions());
    return new SnapshotCopier(attempt, checkpoints, tables, counts, feed, baseline).copy();
  }

  /** Whether the goal has each table if these destinations do, whole and with the same columns. */
  private boolean agree(Positions goal, List<TablePlan> plans) {
    return goal.loads().isEmpty()
        && checkpoints.positions().loads().isEmpty()
        && plans.stream()
            .map(TablePlan::name)
            .allMatch(table -> goal.written(table).equals(checkpoints.positions().written(table)));
  }

  private void cleanUp(ChangeFeed feed) {
    if (state.isStopping()) {
      Set<TableName> kept = checkpoints.positions().loads().keySet();
      kept.removeAll(HiddenLoads.whole(checkpoints.positions(), feed));
      warnUnfinished(
          tables.joining.stream()
              .map(TablePlan::name)
              .filter(table -> !kept.contains(table))
              .toList(),
          ", and is dropped. The next run begins it again.");
      warnUnfinished(kept, ". The next run goes on with it.");
    }
    if (!tables.hasCommitted()
        && checkpoints.goal().isEmpty()
        && attempt.fanOut.all.stream().noneMatch(this::mayNeedTheLog)) {
      Thread.interrupted();
      state.cleanUp("undo the set-up of " + errors.source(), feed::abandon);
    }
  }

  private void warnUnfinished(Collection<TableName> names, String then) {
    if (!names.isEmpty()) {
      state.unfinished = true;
      state.warn(
          names.stream()
              .map(TableName::toString)
              .collect(joining(", ", "The snapshot of ", " was not finished" + then)));
    }
  }

  /** A foreachBatch call that is owed commits later, and the log must keep the changes after it. */
  private boolean mayNeedTheLog(SinkSession session) {
    return session.isInDoubt()
        || advanced.contains(session)
        || (session.sink instanceof ForeachBatchSink<?> function && function.owesCall());
  }

  /** Stores a table's new masks and exclusions now, without waiting for its next change. */
  private void adoptGuards(TablePlan plan) {
    Positions positions = checkpoints.positions();
    positions
        .find(plan.name())
        .filter(old -> old.guarded().equals(GuardedColumns.NONE) && checkpoints.goal().isEmpty())
        .filter(old -> ColumnNames.of(old.written()).equals(ColumnNames.of(plan.lead().to)))
        .ifPresent(old -> positions.put(plan.name(), old.guardedBy(plan.lead().transform.guarded)));
  }
}
