package dev.outfall.engine;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Runs a job to its end: one {@link Attempt}, and another after each fault that may pass. */
final class Runner {
  /** Reads in the way that the job says. */
  static final Loop READ =
      (job, state, attempt) -> {
        switch (job.reading().mode()) {
          case FULL -> new FullRead(job, state, attempt).run();
          case INCREMENTAL -> new IncrementalRead(job, state, attempt).run();
          case CDC -> new CapturedRead(job, state, attempt).run();
        }
      };

  private final Loop loop;
  private final Job job;
  private final RunState state;
  private final BufferAllocator allocator;

  /** What one attempt does. */
  interface Loop {
    void run(Job job, RunState state, Attempt attempt);

    /** Returns the jobs to finish one after another. */
    default List<Job> parts(Job job) {
      return List.of(job);
    }
  }

  Runner(Job job, RunState state, @Nullable BufferAllocator parent, Loop loop) {
    this.loop = loop;
    this.job = job;
    this.state = state;
    job.checkSinks();
    allocator = Outlet.allocator(parent);
  }

  void execute() {
    Optional<OutfallException> error = Optional.empty();
    try {
      for (Job part : loop.parts(job)) {
        error = error.or(() -> attemptUntilDone(part));
      }
    } catch (Throwable thrown) {
      error = Optional.of(Endpoints.typed(thrown));
    }
    state.tidy("free the run's memory; a batch was retained and never released", allocator::close);
    if (error.filter(state.stopped::equals).isPresent()) {
      state.ledgers.forEach(Ledger::unread);
      error = Optional.empty();
    }
    state.end(error.or(this::failedTables));
  }

  private Optional<OutfallException> attemptUntilDone(Job part) {
    Backoff backoff = Backoff.of(job);
    for (int number = 0; ; number++) {
      long steps = state.steps.get();
      Attempt attempt = new Attempt(part, state, allocator, number);
      OutfallException error = attempt.run(() -> loop.run(part, state, attempt)).orElse(null);
      if (error == null || state.cancellation.error().isPresent()) {
        return state.restart.equals(error)
            ? state.cancellation.error()
            : Optional.ofNullable(error);
      }
      if (state.steps.get() > steps) {
        backoff.reset();
        state.lastTry = false;
      }
      Optional<Duration> wait = mayPass(error) ? backoff.next() : Optional.empty();
      if (wait.isPresent()) {
        state.phase = Report.Phase.WAITING;
        state.counter("retries").increment();
        state.counter(Report.FAULTS_IN_A_ROW).increment();
        state.warn(error.getMessage().lines().findFirst().orElse("") + " Trying again.");
        if (!state.pause(wait.get())) {
          return state.cancellation.error().or(() -> Optional.of(state.stopped));
        }
      } else if (!goesOnAfter(error, attempt)) {
        return Optional.of(error);
      } else if (state.agenda.isDone()) {
        return Optional.empty();
      }
      state.ledgers.forEach(Ledger::unread);
    }
  }

  /** Whether another attempt follows at once, in another way than the one that ended with this. */
  private boolean goesOnAfter(OutfallException error, Attempt attempt) {
    if (error.equals(state.restart)) {
      return true;
    } else if (error.code() == ErrorCode.CONTRADICTED && !state.contradicted) {
      state.contradicted = true;
      state.warn("Starting over with a look at all rows, as " + error.reason() + ".");
      return true;
    } else if (job.failures().dropDestinations()
        && job.checkpointed()
        && mayPass(error)
        && !state.lastTry) {
      state.lastTry = true;
      return true;
    }
    boolean ofTheRun =
        error.retryable()
            || EnumSet.of(ErrorCode.FENCED, ErrorCode.INTERRUPTED, ErrorCode.OUTCOME_UNKNOWN)
                .contains(error.code());
    if (job.failures().skipTables()
        && (!ofTheRun || error.code() == ErrorCode.LOCK_TIMEOUT)
        && state.agenda.fail(error, attempt.leftNothing())) {
      state.warn(
          error.getMessage().lines().findFirst().orElse("") + " Going on with the other tables.");
      return true;
    }
    return false;
  }

  private Optional<OutfallException> failedTables() {
    Map<TableName, OutfallException> failures = state.agenda.failures();
    return failures.entrySet().stream()
        .findFirst()
        .map(
            first ->
                new OutfallException(
                        first.getValue().code() == ErrorCode.USAGE
                            ? ErrorCode.CONFLICT
                            : first.getValue().code(),
                        failures.keySet().stream().map(TableName::toString).collect(joining(", "))
                            + " failed")
                    .during("copy every table")
                    .about(first.getKey())
                    .hint(
                        failures.values().stream()
                            .map(OutfallException::getMessage)
                            .collect(joining("\n"))));
  }

  private boolean mayPass(OutfallException error) {
    if (!job.isRenewable()) {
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
        && state.report().committed() == Report.Committed.NOTHING
        && job.sources().first.repeatable();
  }
}
