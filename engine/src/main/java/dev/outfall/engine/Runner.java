package dev.outfall.engine;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.engine.Report.Committed;
import java.time.Duration;
import java.util.Optional;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Runs a job to its end: one {@link Attempt}, and another after each fault that may pass. */
final class Runner {
  /** Reads in the way that the job says. */
  static final Loop READ =
      (job, state, planner, attempt) -> {
        switch (job.reading().mode()) {
          case FULL -> new FullRead(job, state, planner, attempt).run();
          case INCREMENTAL -> new IncrementalRead(job, state, planner, attempt).run();
          case CDC -> new CapturedRead(job, state, planner, attempt).run();
        }
      };

  private final Loop loop;
  private final Job job;
  private final RunState state;
  private final BufferAllocator allocator;
  private final Planner planner;

  /** What one attempt does. */
  interface Loop {
    void run(Job job, RunState state, Planner planner, Attempt attempt);
  }

  Runner(Job job, RunState state, @Nullable BufferAllocator parent, Loop loop) {
    this.loop = loop;
    this.job = job;
    this.state = state;
    planner = new Planner(job, state);
    allocator = Outlet.allocator(parent);
  }

  void execute() {
    Optional<OutfallException> error;
    try {
      error = attemptUntilDone();
    } catch (Throwable thrown) {
      error = Optional.of(Endpoints.typed(thrown));
    }
    state.tidy("free the run's memory; a batch was retained and never released", allocator::close);
    if (error.filter(state.stopped::equals).isPresent()) {
      state.tallies().forEach(Tally::unread);
      error = Optional.empty();
    }
    if (error.isEmpty()) {
      state.committed = Committed.EVERYTHING;
    } else if (state.inDoubt != null) {
      state.committed = Committed.UNKNOWN;
    }
    state.tallies().forEach(state.inDoubt == null ? Tally::rollBack : Tally::keep);
    state.end(error);
  }

  private Optional<OutfallException> attemptUntilDone() {
    Backoff backoff = Backoff.of(job);
    for (int number = 0; ; number++) {
      long steps = state.steps.get();
      Attempt attempt = new Attempt(job, state, allocator, number);
      Optional<OutfallException> error = attempt.run(() -> loop.run(job, state, planner, attempt));
      boolean again = error.filter(state.restart::equals).isPresent();
      if (!state.contradicted
          && error.filter(e -> e.code() == ErrorCode.CONTRADICTED).isPresent()) {
        state.contradicted = true;
        state.warn("Starting over with a look at all rows, as " + error.get().reason() + ".");
        again = true;
      }
      if (again) {
        state.tallies().forEach(Tally::unread);
        continue;
      }
      if (error.isEmpty() || !mayPass(error.get()) || state.cancellation.error().isPresent()) {
        return error;
      }
      if (state.steps.get() > steps) {
        backoff.reset();
      }
      Optional<Duration> wait = backoff.next();
      if (wait.isEmpty()) {
        return error;
      }
      state.phase = Report.Phase.WAITING;
      state.counter("retries").increment();
      state.warn(error.get().getMessage().lines().findFirst().orElse("") + " Trying again.");
      if (!state.pause(wait.get())) {
        return state.cancellation.error().or(() -> Optional.of(state.stopped));
      }
      if (state.inDoubt == null) {
        state.tallies().forEach(Tally::unread);
      }
    }
  }

  private boolean mayPass(OutfallException error) {
    if (!job.sources().renewable || !job.sinks().renewable) {
      return false;
    }
    boolean waitedForLock = error.code() == ErrorCode.LOCK_TIMEOUT;
    if (job.checkpointed()) {
      return waitedForLock
          || error.code() == ErrorCode.OUTCOME_UNKNOWN
          || (error.retryable() && state.connected);
    }
    // Starting over costs the whole load, which a lock that outlasted its wait is not worth.
    return error.retryable()
        && !waitedForLock
        && state.connected
        && state.committed == Committed.NOTHING
        && job.sources().first.repeatable();
  }
}
