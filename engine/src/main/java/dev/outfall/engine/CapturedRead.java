package dev.outfall.engine;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The run loop of change capture: a snapshot of the tables that need one, and then the stream. */
final class CapturedRead {
  private static final long TICK_MILLIS = 1_000;

  private final Job job;
  private final RunState state;
  private final Planner planner;
  private final Attempt attempt;
  private final Epochs epochs;
  // Each table as the sink last heard of it.
  private final Map<TableName, Resource> written = new HashMap<>();
  // The routes that changes will take, of the tables whose snapshot is not committed yet.
  private List<Route> joining = List.of();
  private boolean committed;

  private record Attached(ChangeFeed feed, List<SourceTable> tables) {}

  CapturedRead(Job job, RunState state, Planner planner, Attempt attempt) {
    this.job = job;
    this.state = state;
    this.planner = planner;
    this.attempt = attempt;
    epochs = new Epochs(job, state, attempt);
  }

  void run() {
    try (epochs) {
      Attached source = epochs.open(this::attach);
      attempt
          .reading(() -> planner.plan(attempt.sink, source.tables(), epochs.positions()))
          .forEach(this::refuseOtherMode);
      if (!state.stale.isEmpty()) {
        // Stored first, since their snapshot may replace the slot and then be cut off.
        epochs.commit();
        state.stale.clear();
        throw state.restart;
      }
      ChangeFeed feed = source.feed();
      try {
        attempt.fromSource(feed::snapshot).ifPresent(this::copy);
        stream(feed);
      } finally {
        // A call that is on record commits later, and the changes after it must still be there.
        boolean owed = attempt.sink instanceof ForeachBatchSink<?> function && function.owesCall();
        if (!committed && state.inDoubt == null && !owed) {
          Thread.interrupted();
          state.tidy("undo the set-up of " + job.endpoints().source(), feed::abandon);
        }
      }
    }
    if (!joining.isEmpty()) {
      throw state.stopped;
    } else if (job.reading().follow() && !state.isStopping()) {
      throw state.restart;
    }
  }

  private Attached attach() {
    Positions positions = epochs.positions();
    Identity.refuseNarrowerSelection(job, positions);
    state.stale.forEach(positions::forget);
    boolean keepsUnsent = job.keepsUnsentIn(attempt.outlet.capabilities);
    Capture capture =
        new Capture(
            positions.ofSource(),
            job.reading().follow(),
            job.writing().key(),
            job.keepsHistory(),
            !job.keepsHistory() && !keepsUnsent,
            job.writing().routingColumns());
    Attached source =
        attempt.openSource(
            (opened, context) -> {
              ChangeFeed feed = job.feed(opened);
              return new Attached(feed, feed.attach(context, capture));
            });
    epochs.checkOwnership(source.tables());
    return source;
  }

  /** A merge would remove rows of a history, and a history would add deletes to a current state. */
  private void refuseOtherMode(Route route) {
    Optional<Resource> before = epochs.positions().find(route.name()).map(Position::written);
    if (before.isPresent() && History.is(before.get()) != History.is(route.to)) {
      String mode = job.keepsHistory() ? "merge" : "append";
      throw job.endpoints()
          .writing(
              new OutfallException(ErrorCode.CONFLICT, "its checkpoint is of --write " + mode)
                  .hint("Pass that again, or choose another table with --into."),
              route.name());
    }
  }

  private void copy(ChangeFeed.Baseline baseline) {
    Positions positions = epochs.positions();
    Baselines baselines = new Baselines(job, attempt.sink.capabilities(), baseline);
    joining = attempt.reading(() -> planner.plan(attempt.sink, baseline.tables(), positions));
    List<Route> snapshots = new ArrayList<>();
    List<Route> truncates = new ArrayList<>();
    for (Route route : joining) {
      Optional<Resource> before =
          positions
              .forgotten(route.name())
              .filter(old -> old.name().equals(route.to.name()))
              .filter(old -> History.is(old) == History.is(route.to));
      boolean again = before.isPresent() || job.writing().resync();
      Route rows = baselines.rows(route, again);
      ensureEmpty(rows, before.map(old -> SchemaDrift.followable(old, rows)).orElse(List.of()));
      snapshots.add(rows);
      if (again) {
        baselines.truncate(rows).ifPresent(truncates::add);
      }
    }
    if (attempt.sink.capabilities().durability() != Capabilities.Durability.AFTER_COMMIT) {
      // If this snapshot is cut off its rows remain, so the next must know to supersede them.
      joining.forEach(route -> positions.put(route.name(), Position.forgotten(route.to)));
      epochs.commit();
    }
    for (List<Route> routes : List.of(truncates, snapshots)) {
      attempt.copy(
          routes,
          (route, batch) -> {
            if (state.isStopping()) {
              throw state.stopped;
            }
          });
    }
  }

  private void ensureEmpty(Route rows, List<SchemaChange> changes) {
    try {
      attempt.ensure(rows, changes);
      written.put(rows.name(), rows.to);
    } catch (OutfallException e) {
      if (e.reason().startsWith(WritePolicy.HOLDS_ROWS)) {
        e.hint(
            "Pass --resync to let the snapshot take their place, or choose a table with --into.");
      }
      throw e;
    }
  }

  private void stream(ChangeFeed feed) {
    ChangeReader reader = new ChangeReader(job, state, planner, attempt);
    Delivery delivery = new Delivery(attempt.outlet);
    Thread thread = Snapshot.daemon(() -> reader.read(feed), "outfall-read-changes");
    Source source = attempt.source();
    Failure.Alarm alarm =
        attempt.failure.onFailure(
            () -> {
              reader.steps.discard();
              source.cancel();
            });
    attempt.enter(Report.Phase.COPYING);
    thread.start();
    try (delivery) {
      while (!reader.steps.isDone()) {
        ChangeReader.Step step = reader.steps.poll(TICK_MILLIS);
        if (step instanceof BatchQueue.Entry entry) {
          deliver(delivery, entry);
        } else if (step instanceof ChangeReader.Shape shape) {
          writing(delivery::flush);
          ensure(shape.route(), shape.fills());
        } else if (step instanceof ChangeReader.EpochEnd end) {
          writing(delivery::flush);
          commit(end.checkpoint());
          feed.acknowledge(end.checkpoint());
          reader.committed();
          attempt.enter(Report.Phase.WAITING);
        }
        writing(delivery::tick);
      }
    } catch (Throwable thrown) {
      attempt.failure.report(job.endpoints().writing(thrown));
    } finally {
      Lane.waitFor(thread, Lane.READER_GRACE, attempt.failure);
      alarm.close();
    }
    attempt.failure.check();
  }

  private void deliver(Delivery delivery, BatchQueue.Entry entry) {
    try {
      attempt.enter(Report.Phase.COPYING);
      writing(() -> delivery.deliver(entry));
    } finally {
      entry.discard();
    }
  }

  private void writing(Runnable work) {
    attempt.interruptibly(
        () -> {
          work.run();
          return work;
        });
  }

  private void ensure(Route route, List<SchemaChange> fills) {
    Resource before =
        Optional.ofNullable(written.put(route.name(), route.to))
            .orElseGet(() -> epochs.positions().find(route.name()).orElseThrow().written());
    List<SchemaChange> changes = new ArrayList<>();
    try {
      changes.addAll(SchemaDrift.between(before, route));
    } catch (OutfallException e) {
      throw job.endpoints().reading(e, route.name());
    }
    changes.addAll(fills);
    attempt.ensure(route, changes);
  }

  private void commit(Checkpoint checkpoint) {
    Positions positions = epochs.positions();
    checkpoint
        .positions()
        .forEach(
            (table, position) -> {
              Resource now = written.get(table);
              Resource resource = now != null ? now : positions.find(table).orElseThrow().written();
              positions.put(table, new Position(resource, position));
            });
    epochs.commit();
    committed = true;
    // At once, so that a table which cannot take changes is refused now and not at its first.
    boolean rebound = false;
    for (Route route : joining) {
      rebound |= attempt.ensure(route, List.of());
    }
    joining = List.of();
    if (rebound) {
      epochs.commit();
    }
  }
}
