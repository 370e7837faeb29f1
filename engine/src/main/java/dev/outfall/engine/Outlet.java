package dev.outfall.engine;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Sink;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** One instance of a sink, with what stands between it and a run's batches. */
final class Outlet {
  /** The job, as this destination sees it. */
  final Job job;

  final RunState state;
  final Ledger ledger;
  final Failure failure;
  final Sink sink;
  final Capabilities capabilities;
  final Tuning.Limits limits;
  final RunContext context;
  final Destinations destinations;
  final Rejections rejections;
  private boolean opened;
  private boolean closed;

  /** The handler hears of errors that come outside a step, as from a timer. */
  Outlet(
      Job whole,
      Target target,
      RunState state,
      Failure failure,
      BufferAllocator allocator,
      Seat seat,
      BiConsumer<Outlet, OutfallException> handler) {
    job = whole.to(target);
    this.state = state;
    this.failure = failure;
    ledger = state.ledger(target);
    sink = target.sinks().next();
    capabilities = sink.capabilities();
    limits = whole.limits();
    destinations = new Destinations(job, sink, System::nanoTime);
    rejections = new Rejections(job, state, ledger, destinations);
    context =
        new RunContext(
            job,
            state,
            error -> handler.accept(this, error),
            allocator,
            seat,
            rejections,
            destinations);
  }

  /** Makes memory for a run, and says what to do if this JVM cannot. */
  static BufferAllocator allocator(@Nullable BufferAllocator parent) {
    if (!ByteBuffer.class.getModule().isOpen("java.nio", RootAllocator.class.getModule())) {
      throw new OutfallException(ErrorCode.USAGE, "Arrow has no access to java.nio")
          .during("start the run")
          .hint("Start the JVM with --add-opens=java.base/java.nio=ALL-UNNAMED.");
    }
    return parent == null
        ? new RootAllocator()
        : parent.newChildAllocator("outfall", 0, Long.MAX_VALUE);
  }

  Optional<Progress> open() {
    opened = true;
    return sink.open(context);
  }

  /** Commits once. Whatever the sink throws leaves the outcome unknown. */
  CommitOutcome commit(Commit commit) {
    try {
      return requireNonNull(sink.commit(commit), "the sink gave no outcome");
    } catch (Throwable thrown) {
      return new CommitOutcome.Unknown(Endpoints.typed(thrown));
    }
  }

  /** Returns why a commit is not known to have taken effect. */
  static Optional<OutfallException> errorOf(CommitOutcome outcome) {
    if (outcome instanceof CommitOutcome.Failed failed) {
      return Optional.of(failed.error());
    } else if (outcome instanceof CommitOutcome.Unknown unknown) {
      return Optional.of(unknown.error());
    }
    return outcome instanceof CommitOutcome.Fenced
        ? Optional.of(CommitOutcome.Fenced.error())
        : Optional.empty();
  }

  /** Cleans up an epoch that will not commit, and counts what stays of it. */
  void giveUp() {
    context.close();
    if (!opened || closed || ledger.inDoubt != null) {
      return;
    }
    opened = false;
    boolean durable = capabilities.durability() == Capabilities.Durability.AFTER_APPLY;
    if (!(durable && replayIsHarmless())) {
      state.tidy("clean up " + job.endpoints().sink(), sink::abort);
    }
    boolean showsEarly = capabilities.durability() != Capabilities.Durability.AFTER_COMMIT;
    if (showsEarly && ledger.tallies().stream().anyMatch(Tally::hasUnkeptRows)) {
      // Rows that were only buffered may have arrived or not, so they do not count as written.
      if (durable) {
        ledger.tallies().forEach(Tally::keep);
      }
      ledger.committed = Report.Committed.WRITTEN_ROWS;
    }
  }

  /** Says that this instance has committed all that it will. */
  void finish() {
    opened = false;
  }

  void close(boolean abort) {
    if (!closed) {
      closed = true;
      context.close();
      if (abort) {
        state.tidy("clean up " + job.endpoints().sink(), sink::abort);
      }
      state.tidy("close " + job.endpoints().sink(), sink::close);
    }
  }

  /** Only then are accepted writes kept after a failure. */
  private boolean replayIsHarmless() {
    return job.checkpointed()
        && capabilities.has(Capabilities.Feature.IDEMPOTENT)
        && destinations.routes().stream().allMatch(route -> route.policy.mode().needsKey());
  }
}
