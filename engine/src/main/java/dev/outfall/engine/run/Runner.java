package dev.outfall.engine.run;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.engine.Report;
import dev.outfall.engine.audit.AuditLog;
import dev.outfall.engine.error.Backoff;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.ReadStrategy;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.plan.PolicyPlanner;
import dev.outfall.engine.report.DestinationTracker;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.verify.Mender;
import dev.outfall.engine.write.SinkSession;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** Runs a job to its end: one {@link Attempt}, and another after each fault that may pass. */
public final class Runner {
  public final RunState state;
  private final Job job;
  private final List<Job> parts;
  private final Function<Attempt, Outcome> loop;
  private final TableQueue tableQueue;
  private final Visitors visitors;
  private final BufferAllocator allocator;
  private boolean withScripts;
  private int attempts;
  private boolean leftNothing;
  private boolean stoppedWhileWaiting;

  /** Takes the parts of the job to finish one after another, and what each attempt does. */
  Runner(
      Job job,
      List<Job> parts,
      Function<Attempt, Outcome> loop,
      Consumer<String> warnings,
      @Nullable BufferAllocator parent) {
    this.job = job;
    this.parts = parts;
    this.loop = loop;
    state = new RunState(job.output(), warnings);
    tableQueue = new TableQueue(job.input().selection(), state.failedTables);
    visitors = new Visitors(job, state);
    PolicyPlanner.check(job.rules(), job.output());
    allocator = SinkSession.allocator(parent);
  }

  public static Runner reading(
      Job job, Consumer<String> warnings, @Nullable BufferAllocator parent) {
    if (job.input().mending().audit().isPresent()) {
      Mender.requireMendable(job, "audit");
      job.scripts().requireUntouched(job.errors().sink());
    }
    AuditLog audit = new AuditLog();
    Function<Attempt, Outcome> loop =
        switch (job.mode()) {
          case FULL -> FullLoop::run;
          case INCREMENTAL -> attempt -> new IncrementalLoop(attempt, audit).run();
          case CDC -> attempt -> new CaptureLoop(attempt, audit).run();
        };
    Runner runner = new Runner(job, List.of(job), loop, warnings, parent);
    runner.withScripts = true;
    return runner;
  }

  public ReadStrategy mode() {
    return job.mode();
  }

  public void execute() {
    Optional<OutfallException> error = Optional.empty();
    state.runsScripts.set(withScripts);
    try {
      for (Job part : parts) {
        if (attemptUntilDone(part) == Outcome.STOPPED) {
          state.trackers.forEach(DestinationTracker::rewind);
          break;
        }
      }
      if (withScripts
          && !state.runsScripts.get()
          && !state.unfinished
          && state.failedTables.isEmpty()) {
        job.destinations().stream()
            .filter(destination -> state.tracker(destination).dropped == null)
            .forEach(job.scripts()::runAfter);
      }
    } catch (Throwable thrown) {
      error = Optional.of(Errors.typed(thrown));
    }
    state.cleanUp(
        "free the run's memory; a batch was retained and never released", allocator::close);
    state.end(error.or(tableQueue::summary));
  }

  private Outcome attemptUntilDone(Job part) {
    Backoff backoff = job.output().backoff();
    attempts = 0;
    while (true) {
      try {
        Outcome outcome =
            backoff.retry(() -> attempt(part, backoff), this::isTransient, this::pause);
        if (outcome != Outcome.RESTART) {
          return outcome;
        }
        state.cancellation.check();
      } catch (OutfallException error) {
        if (stoppedWhileWaiting) {
          state.cancellation.check();
          return Outcome.STOPPED;
        } else if (state.cancellation.error().isPresent() || !goesOnAfter(error)) {
          throw error;
        }
      }
      if (tableQueue.isDone()) {
        return Outcome.DONE;
      }
      state.trackers.forEach(DestinationTracker::rewind);
    }
  }

  private Outcome attempt(Job part, Backoff backoff) {
    long successes = state.successes.get();
    Attempt attempt = new Attempt(part, state, tableQueue, allocator, attempts++);
    try {
      return attempt.run(loop);
    } finally {
      leftNothing = attempt.leftNothing();
      if (state.successes.get() > successes) {
        backoff.reset();
        state.lastTry = false;
      }
    }
  }

  private boolean isTransient(OutfallException error) {
    return job.isRenewable()
        && state.cancellation.error().isEmpty()
        && job.mode().mayRetry(error, state.connected, this::isRepeatable);
  }

  private boolean isRepeatable() {
    return state.report().committed() == Report.Committed.NOTHING
        && job.input().sources().first.repeatable();
  }

  private boolean pause(OutfallException error, Duration wait) {
    state.phase = Report.Phase.WAITING;
    state.lastFault = error;
    state.counter("retries").increment();
    state.counter(Report.FAULTS_IN_A_ROW).increment();
    state.warnOfRetry(error);
    stoppedWhileWaiting = !state.pause(wait);
    if (!stoppedWhileWaiting) {
      state.trackers.forEach(DestinationTracker::rewind);
    }
    return !stoppedWhileWaiting;
  }

  /** Whether another attempt follows at once, which works around this error. */
  private boolean goesOnAfter(OutfallException error) {
    WriteSpec.Failures failures = job.output().failures();
    if (error.code() == ErrorCode.CONTRADICTED && !state.contradicted) {
      state.contradicted = true;
      state.warn("Starting over with a look at all rows, as " + error.reason() + ".");
      return true;
    } else if (error.code() == ErrorCode.FENCED) {
      return visitors.waitOut();
    } else if (error.is(OutfallException.Situation.DIVERGED) && !state.stale.isEmpty()) {
      return true;
    } else if (failures.dropDestinations()
        && job.mode().retriesBeforeDropping()
        && isTransient(error)
        && !state.lastTry) {
      state.lastTry = true;
      return true;
    }
    boolean concernsWholeRun =
        error.retryable()
            || EnumSet.of(ErrorCode.INTERRUPTED, ErrorCode.OUTCOME_UNKNOWN).contains(error.code());
    if (failures.skipTables()
        && (!concernsWholeRun || error.code() == ErrorCode.LOCK_TIMEOUT)
        && tableQueue.fail(error, leftNothing)) {
      state.warn(Errors.firstLine(error) + " Going on with the other tables.");
      return true;
    }
    return false;
  }
}
