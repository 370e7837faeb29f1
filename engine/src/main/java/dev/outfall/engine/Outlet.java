package dev.outfall.engine;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Sink;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** One instance of a sink, with what stands between it and a run's batches. */
final class Outlet {
  final Job job;
  final RunState state;
  final Failure failure;
  final Sink sink;
  final Capabilities capabilities;
  final Tuning.Limits limits;
  final RunContext context;
  final Destinations destinations;
  final Rejections rejections;

  Outlet(Job job, RunState state, Failure failure, BufferAllocator allocator, Seat seat) {
    this.job = job;
    this.state = state;
    this.failure = failure;
    sink = job.sinks().next();
    capabilities = sink.capabilities();
    limits = job.tuning().limitsFor(capabilities);
    destinations = new Destinations(job, sink, System::nanoTime);
    rejections = new Rejections(job, state, destinations);
    context = new RunContext(job, state, failure, allocator, seat, rejections, destinations);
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

  /** Makes a builder whose batches take a route, and hands each to the output. */
  BatchBuilder builder(Route route, String part, Consumer<BatchQueue.Entry> output) {
    Labels labels = new Labels();
    Consumer<Batch> entry =
        batch -> {
          route.tally.read(batch.rowCount());
          output.accept(
              new BatchQueue.Entry(
                  route, batch, batch.checksum(), batch.bytes(), labels.takeDestinations()));
        };
    BatchBuilder builder =
        new BatchBuilder(
            route.to, part, limits, context.allocator(), System::nanoTime, failure, entry);
    builder.serve(route, labels, rejections);
    return builder;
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

  void close(boolean abort) {
    context.close();
    if (abort) {
      state.tidy("clean up " + job.endpoints().sink(), sink::abort);
    }
    state.tidy("close " + job.endpoints().sink(), sink::close);
  }
}
