package dev.outfall.engine;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SchemaFollower;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import dev.outfall.engine.Report.Committed;
import dev.outfall.engine.Report.Phase;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** The life of one instance of the sink, in which each epoch ends in a commit or an abort. */
final class Attempt {
  final Sink sink;
  final Failure failure = new Failure();
  private final Job job;
  private final Endpoints ends;
  private final RunState state;
  private final Capabilities capabilities;

  private final LocalContext context;
  private final Map<TableName, Route> ensured = new HashMap<>();
  private @Nullable Source source;
  private boolean opened;
  private boolean inDoubt;
  private boolean finished;

  Attempt(Job job, RunState state, BufferAllocator allocator, int number) {
    this.job = job;
    this.state = state;
    ends = job.endpoints();
    sink = job.sinks().next();
    capabilities = sink.capabilities();
    context = new LocalContext(job, state, failure, allocator, number);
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
        new SourceContext(job.reading().selection(), context.parallelism(), state::warn);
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

  /** Tells the sink of a table that is new or has changed, and says whether it was. */
  boolean ensure(Route route, List<SchemaChange> changes) {
    Route known = ensured.put(route.name(), route);
    if (known != null
        && changes.isEmpty()
        && known.to.equals(route.to)
        && known.policy.mode() == route.policy.mode()) {
      return false;
    }
    try {
      return interruptibly(
          () -> {
            if (!changes.isEmpty() && sink instanceof SchemaFollower follower) {
              follower.follow(route.to.name(), changes);
            }
            sink.ensureSchema(route.to, route.policy);
            return true;
          });
    } catch (RuntimeException e) {
      throw ends.writing(e, route.name());
    }
  }

  /** Reads the routes into the sink. The listener hears of each batch once it is written. */
  void copy(List<Route> routes, BiConsumer<Route, Batch> listener) {
    enter(Phase.COPYING);
    Delivery delivery = new Delivery(sink, context.allocator(), listener);
    reading(
        () -> {
          new Snapshot(job, delivery, context, failure).copy(routes);
          return routes;
        });
  }

  void commit(Epoch epoch, Optional<Checkpoint> checkpoint) {
    enter(Phase.PREPARING);
    Optional<VersionedBytes> prepared = interruptibly(() -> sink.prepare(epoch));
    Commit commit = new Commit(epoch, prepared.stream().toList(), checkpoint);
    CommitOutcome outcome =
        context.withoutTimers(
            () -> {
              enter(Phase.COMMITTING);
              return commitUntilKnown(commit);
            });
    if (outcome instanceof CommitOutcome.Failed failed) {
      throw failed.error();
    } else if (outcome instanceof CommitOutcome.Fenced) {
      throw CommitOutcome.Fenced.error();
    } else if (outcome instanceof CommitOutcome.Unknown unknown) {
      inDoubt = true;
      state.inDoubt = epoch;
      throw unknown.error();
    }
    state.tallies().forEach(Tally::keep);
    state.committed = job.checkpointed() ? Committed.EARLIER_EPOCHS : Committed.EVERYTHING;
    state.steps.incrementAndGet();
  }

  void enter(Phase next) {
    failure.check();
    state.phase = next;
  }

  /** A run with checkpoints finds out by opening the sink anew. A full read has to ask again. */
  private CommitOutcome commitUntilKnown(Commit commit) {
    Backoff backoff = Backoff.of(job);
    while (true) {
      CommitOutcome outcome;
      try {
        // Not interruptibly, which would blur the outcome; the sink's own cancel does not.
        outcome = requireNonNull(sink.commit(commit), "the sink gave no outcome");
      } catch (Throwable thrown) {
        outcome = new CommitOutcome.Unknown(Endpoints.typed(thrown));
      }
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
    state.tidy("close " + ends.sink(), sink::close);
  }

  /** Only then are accepted writes kept after a failure. */
  private boolean replayIsHarmless() {
    return job.checkpointed()
        && capabilities.has(Capabilities.Feature.IDEMPOTENT)
        && ensured.values().stream().allMatch(route -> route.policy.mode().needsKey());
  }

  /** Does work that may wait for the source. */
  <T> T reading(Supplier<T> work) {
    return failure.armed(source()::cancel, () -> interruptibly(work));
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
