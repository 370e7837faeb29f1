package dev.outfall.engine;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import dev.outfall.engine.Report.Committed;
import dev.outfall.engine.Report.Phase;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** The life of one instance of the sink, in which each epoch ends in a commit or an abort. */
final class Attempt {
  final Outlet outlet;
  final Sink sink;
  final Failure failure = new Failure();
  private final Job job;
  private final Endpoints ends;
  private final RunState state;
  private final Capabilities capabilities;

  private final RunContext context;
  private @Nullable DeadLetters letters;
  private @Nullable Source source;
  private boolean opened;
  private boolean inDoubt;
  private boolean finished;

  Attempt(Job job, RunState state, BufferAllocator allocator, int number) {
    this.job = job;
    this.state = state;
    ends = job.endpoints();
    outlet = new Outlet(job, state, failure, allocator, Seat.alone(job, number));
    sink = outlet.sink;
    capabilities = outlet.capabilities;
    context = outlet.context;
  }

  /** Runs a read, cleans up after it, and returns what went wrong. */
  Optional<OutfallException> run(Runnable read) {
    Failure.Alarm cancel =
        state.cancellation.onFailure(
            () -> failure.report(state.cancellation.error().orElseThrow()));
    try {
      failure.onFailure(sink::cancel);
      enter(Phase.OPENING);
      read.run();
      finished = true;
    } catch (Throwable thrown) {
      failure.report(ends.writing(thrown));
    } finally {
      cancel.close();
      end();
    }
    // What happened to the commit outranks a cancellation that came while it ran.
    return finished
        ? Optional.empty()
        : failure.error().map(error -> inDoubt ? unknownOutcome(error) : error);
  }

  /** Opens a fresh source, in place of the last one. */
  <T> T openSource(BiFunction<Source, SourceContext, T> open) {
    closeSource();
    Source next = job.sources().next();
    source = next;
    SourceContext wanted =
        new SourceContext(
            job.reading().selection(),
            context.parallelism(),
            state::warn,
            context.toleratesBadRows());
    return fromSource(() -> open.apply(next, wanted));
  }

  /** Asks the source, and names it in an error. */
  <T> T fromSource(Supplier<T> work) {
    return reading(() -> Endpoints.attempt(work, ends::reading));
  }

  BufferAllocator allocator() {
    return context.allocator();
  }

  Source source() {
    return requireNonNull(source);
  }

  void closeSource() {
    Source old = source;
    source = null;
    if (old != null) {
      state.tidy("close " + ends.source(), old::close);
    }
  }

  Optional<Progress> openSink() {
    failure.check();
    opened = true;
    Optional<Progress> stored = interruptibly(() -> sink.open(context));
    state.connected = true;
    return stored;
  }

  /** Opens the place of the dead letters, given what the pipeline last committed. */
  void openLetters(Optional<Progress> stored) {
    job.badRows()
        .deadLetter()
        .ifPresent(
            address -> {
              DeadLetters box =
                  new DeadLetters(LetterBox.of(job, state, failure, allocator(), address), context);
              letters = box;
              interruptibly(
                  () -> {
                    box.open(stored);
                    return box;
                  });
              outlet.rejections.sendTo(box::add);
            });
  }

  /** Tells the sink of a table that is new or has changed, and says whether it was. */
  boolean ensure(Route route, List<SchemaChange> changes) {
    try {
      return interruptibly(() -> outlet.destinations.ensure(route, changes));
    } catch (RuntimeException e) {
      throw ends.writing(e, route.name());
    }
  }

  /** Reads the routes into the sink. The listener hears of each batch once it is written. */
  void copy(List<Route> routes, BiConsumer<Route, Batch> listener) {
    enter(Phase.COPYING);

    reading(
        () -> {
          outlet.destinations.letGoOfSpare();
          new Snapshot(outlet).copy(routes, listener);
          return routes;
        });
  }

  /**
   * Commits the current epoch, and returns its checkpoint, which is asked for once all is prepared.
   */
  Optional<Checkpoint> commit(Supplier<Optional<Checkpoint>> positions) {
    enter(Phase.PREPARING);
    Epoch epoch = context.currentEpoch();
    Optional<VersionedBytes> prepared = interruptibly(() -> sink.prepare(epoch));
    DeadLetters box = letters;
    Optional<Checkpoint> checkpoint =
        box == null ? positions.get() : interruptibly(() -> box.commit(epoch, positions.get()));
    Commit commit = new Commit(epoch, prepared.stream().toList(), checkpoint);
    CommitOutcome outcome =
        context.withoutTimers(
            () -> {
              enter(Phase.COMMITTING);
              return commitUntilKnown(commit);
            });
    if (outcome instanceof CommitOutcome.Unknown) {
      inDoubt = true;
      state.inDoubt = epoch;
    }
    Optional<OutfallException> error = Outlet.errorOf(outcome);
    if (error.isPresent()) {
      throw error.get();
    }
    state.tallies().forEach(Tally::keep);
    state.committed = job.checkpointed() ? Committed.EARLIER_EPOCHS : Committed.EVERYTHING;
    state.steps.incrementAndGet();
    return checkpoint;
  }

  void enter(Phase next) {
    failure.check();
    state.phase = next;
  }

  /** A run with checkpoints finds out by opening the sink anew. A full read has to ask again. */
  private CommitOutcome commitUntilKnown(Commit commit) {
    Backoff backoff = Backoff.of(job);
    while (true) {
      // Not interruptibly, which would blur the outcome; the sink's own cancel does not.
      CommitOutcome outcome = outlet.commit(commit);
      if (job.checkpointed()
          || !(outcome instanceof CommitOutcome.Unknown unknown && unknown.error().retryable())
          || !backoff.next().map(state::pause).orElse(false)) {
        return outcome;
      }
    }
  }

  private void end() {
    failure.disarm();
    Thread.interrupted();
    context.close();
    if (opened && !finished && !inDoubt) {
      state.phase = Phase.ABORTING;
      boolean durable = capabilities.durability() == Durability.AFTER_APPLY;
      if (!(durable && replayIsHarmless())) {
        state.tidy("clean up " + ends.sink(), sink::abort);
      }
      boolean showsEarly = capabilities.durability() != Durability.AFTER_COMMIT;
      if (showsEarly && state.tallies().stream().anyMatch(Tally::hasUnkeptRows)) {
        // Rows that were only buffered may have arrived or not, so they do not count as written.
        if (durable) {
          state.tallies().forEach(Tally::keep);
        }
        state.committed = Committed.WRITTEN_ROWS;
      }
    }
    closeSource();
    outlet.close(false);
    if (letters != null) {
      state.tidy("close the dead letters", letters::close);
    }
  }

  /** Only then are accepted writes kept after a failure. */
  private boolean replayIsHarmless() {
    return job.checkpointed()
        && capabilities.has(Capabilities.Feature.IDEMPOTENT)
        && outlet.destinations.routes().stream().allMatch(route -> route.policy.mode().needsKey());
  }

  /** Does work that may wait for the source. */
  <T> T reading(Supplier<T> work) {
    return source == null
        ? interruptibly(work)
        : failure.armed(source::cancel, () -> interruptibly(work));
  }

  <T> T interruptibly(Supplier<T> work) {
    try {
      failure.check();
      return failure.armed(Thread.currentThread()::interrupt, work);
    } finally {
      Thread.interrupted();
    }
  }

  private OutfallException unknownOutcome(OutfallException cause) {
    return ends.writing(
        new OutfallException(
                ErrorCode.OUTCOME_UNKNOWN,
                "it is unknown whether the commit happened, as " + cause.reason(),
                cause)
            .hint(
                job.checkpointed()
                    ? "Run again: the destination's checkpoint settles it."
                    : "Look at the destination before you append again; --write replace is safe."));
  }
}
