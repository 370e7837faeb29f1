package dev.outfall.engine.run;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.Report;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.deadletter.DeadLetterQueue;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.plan.Planner;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.write.EmptyReplaceCheck;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.Lane;
import dev.outfall.engine.write.SinkSession;
import dev.outfall.engine.write.SinkSlot;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** The life of one instance of each sink, in which each epoch ends in a commit or an abort. */
public final class Attempt {
  public final FanOut fanOut;
  final FailureSignal failure = new FailureSignal();
  final Planner planner;
  final Job job;
  final RunState state;
  final TableQueue tableQueue;

  /** Those of the tables that were planned, unless this is a step of a repair or a resync. */
  final Map<TableName, Shape> shapes = new HashMap<>();

  private final SinkSlot slot;
  private @Nullable DeadLetterQueue letters;
  private @Nullable Source source;
  private boolean finished;
  private boolean anyCommitted;

  public Attempt(
      Job job, RunState state, TableQueue tableQueue, BufferAllocator allocator, int number) {
    this.job = job;
    this.state = state;
    this.tableQueue = tableQueue;
    slot = SinkSlot.alone(number, job.mode().parallelism(job.output().tuning().parallelism()));
    fanOut = new FanOut(job.output(), state, failure, allocator, slot);
    planner = new Planner(job.rules(), job.output(), state);
  }

  /** Runs a loop and cleans up after it. It returns the outcome, or throws the first error. */
  public Outcome run(Function<Attempt, Outcome> loop) {
    FailureSignal.Alarm cancel =
        state.cancellation.onFailure(
            () -> failure.report(state.cancellation.error().orElseThrow()));
    try {
      fanOut.all.forEach(session -> failure.onFailure(session.sink::cancel));
      enter(Report.Phase.OPENING);
      Outcome outcome = loop.apply(this);
      finished = outcome == Outcome.DONE;
      if (!finished) {
        failure.endEarly(outcome);
      }
    } catch (Throwable thrown) {
      failure.report(job.errors().writing(thrown));
    } finally {
      cancel.close();
      end();
    }
    try {
      // What happened to the commit outranks a cancellation that came while it ran.
      return finished ? Outcome.DONE : failure.outcome();
    } catch (OutfallException e) {
      throw withUnknownOutcome(e);
    }
  }

  /** Opens a fresh source, in place of the last one. */
  <T> T openSource(
      Selection selection, boolean inspects, BiFunction<Source, SourceContext, T> open) {
    closeSource();
    Source next = job.input().sources().next();
    source = next;
    SourceContext context = job.sourceContext(selection, slot.parallelism(), state::warn, inspects);
    return fromSource(() -> open.apply(next, context));
  }

  /** Asks the source, and names it in an error. */
  <T> T fromSource(Supplier<T> work) {
    return reading(() -> job.errors().read(work));
  }

  Source source() {
    return requireNonNull(source);
  }

  void closeSource() {
    Source old = source;
    source = null;
    if (old != null) {
      state.cleanUp("close " + job.errors().source(), old::close);
    }
  }

  /** Opens the sinks on this thread, and returns what each last committed. */
  Map<SinkSession, Optional<Progress>> openSinks() {
    if (state.runsScripts.getAndSet(false)) {
      failure.interruptibly(() -> job.destinations().forEach(job.scripts()::runBefore));
    }
    Map<SinkSession, Optional<Progress>> stored = new HashMap<>();
    failure.interruptibly(() -> fanOut.inTurn(session -> stored.put(session, session.open())));
    state.connected = true;
    return stored;
  }

  /** Opens the sinks for the one epoch of a full read. */
  public void openForOneCommit() {
    Epoch epoch = new Epoch(job.name(), UUID.randomUUID().toString(), 0);
    fanOut.all.forEach(session -> session.context.begin(epoch));
    openSinks();
  }

  /** Ends that epoch. */
  public void commitAll() {
    commit(session -> Optional.empty(), (session, checkpoint) -> {});
  }

  /** Makes the queue of dead letters, if the job has one, and lets the loop open it. */
  void openDeadLetters(Consumer<DeadLetterQueue> open) {
    if (job.output().badRows().deadLetter().isPresent()) {
      DeadLetterQueue store = new DeadLetterQueue(fanOut);
      letters = store;
      failure.interruptibly(() -> open.accept(store));
    }
  }

  List<TablePlan> plan(List<SourceTable> tables, Positions positions) {
    List<TablePlan> plans = reading(() -> planner.plan(fanOut, tables, positions));
    if (!job.input().mending().visiting()) {
      tables.forEach(own -> shapes.put(own.resource().name(), Shape.of(job, own.resource())));
    }
    return plans;
  }

  /** Tells the sinks of a table that is new or has changed, and says whether it was. */
  boolean ensure(TablePlan plan, List<SchemaChange> changes) {
    AtomicBoolean told = new AtomicBoolean();
    BiConsumer<SinkSession, TableWrite> tell =
        (to, write) ->
            told.compareAndSet(
                false, to.errors.write(plan.name(), () -> to.tables.ensure(write, changes)));
    failure.interruptibly(() -> fanOut.inTurn(plan, tell));
    return told.get();
  }

  /** Reads tables into the sinks. The listener hears of each batch once it is written. */
  Outcome copy(List<TablePlan> plans, Lane.Listener listener) {
    enter(Report.Phase.COPYING);
    failure.interruptibly(() -> fanOut.inTurn(session -> session.tables.releaseIdle()));
    return reading(() -> Lane.copy(fanOut, plans, listener));
  }

  /** Reads tables into the sinks, unless the run is asked to stop before their end. */
  Outcome copyUnlessStopped(List<TablePlan> plans) {
    return copy(plans, (plan, batch) -> !state.isStopping());
  }

  /**
   * Ends the current epoch. All destinations prepare; then the dead letters commit, and then each
   * destination.
   *
   * @param checkpoints is asked once all have prepared
   * @param committed hears of each checkpoint that is stored
   */
  void commit(
      Function<SinkSession, Optional<Checkpoint>> checkpoints,
      BiConsumer<SinkSession, Checkpoint> committed) {
    enter(Report.Phase.PREPARING);
    Map<SinkSession, Optional<VersionedBytes>> prepared =
        failure.interruptibly(() -> fanOut.prepare(SinkSession::prepare));
    fanOut.inTurn(session -> EmptyReplaceCheck.check(session.badRows.replaceCheck.take()));
    DeadLetterQueue store = letters;
    if (store != null) {
      failure.interruptibly(store::commit);
    }
    fanOut.inTurn(
        session -> {
          Optional<Checkpoint> checkpoint =
              checkpoints
                  .apply(session)
                  .map(rows -> store == null ? rows : store.addTo(rows, session));
          List<VersionedBytes> staged = requireNonNull(prepared.get(session)).stream().toList();
          commit(session, new Commit(session.context.currentEpoch(), staged, checkpoint));
          checkpoint.ifPresent(stored -> committed.accept(session, stored));
          if (store != null) {
            state.cleanUp("confirm the dead letters", () -> store.confirm(session));
          }
        });
    fanOut.closeDropped();
    state.lastCommit = Instant.now();
    state.countSuccess();
  }

  /** Whether this attempt has left no row in any destination. */
  boolean leftNothing() {
    return !anyCommitted && fanOut.allAre(Durability.AFTER_COMMIT);
  }

  void enter(Report.Phase next) {
    failure.check();
    state.phase = next;
  }

  /** Does work that may wait for the source. */
  <T> T reading(Supplier<T> work) {
    return source == null
        ? failure.interruptibly(work)
        : failure.armed(source::cancel, () -> failure.interruptibly(work));
  }

  private void commit(SinkSession session, Commit commit) {
    enter(Report.Phase.COMMITTING);
    boolean last = commit.checkpoint().isEmpty();
    // If the answer is lost, the next attempt reads the outcome from the stored checkpoint. Without
    // a checkpoint, the only way to find out is to ask the sink again.
    Predicate<OutfallException> lost = error -> last && session.isInDoubt() && error.retryable();
    job.output()
        .backoff()
        .retry(() -> session.commit(commit), lost, (e, wait) -> state.pause(wait));
    anyCommitted = true;
    boolean more = !last || job.output().failures().skipTables();
    session.tracker.keep(more ? Report.Committed.EARLIER_EPOCHS : Report.Committed.EVERYTHING);
    if (last) {
      session.finish();
    }
  }

  private void end() {
    failure.disarm();
    Thread.interrupted();
    if (finished) {
      fanOut.closeDropped();
    } else {
      state.phase = Report.Phase.ABORTING;
      fanOut.all.forEach(SinkSession::giveUp);
    }
    closeSource();
    fanOut.close(false);
    if (letters != null) {
      state.cleanUp("close the dead letters", letters::close);
    }
  }

  private OutfallException withUnknownOutcome(OutfallException cause) {
    String hint = job.mode().afterUnknownOutcome();
    return fanOut.active().stream()
        .filter(session -> session.context.isWriting(session.tracker.inDoubt))
        .findFirst()
        .map(session -> session.errors.writing(SinkSession.unknownOutcome(cause, hint)))
        .orElse(cause);
  }
}
