package dev.outfall.engine;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.time.Duration;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** A pipeline that has started. Any thread may use it. */
public final class Run {
  private final RunState state;
  private final boolean checkpointed;
  private final Thread thread;

  private Run(Job job, RunState state, Runner runner) {
    this.state = state;
    checkpointed = job.checkpointed();
    thread = new Thread(runner::execute, "outfall-run");
  }

  static Run start(
      Job job, Consumer<String> warnings, @Nullable BufferAllocator allocator, Runner.Loop loop) {
    RunState state = new RunState(job, warnings);
    Run run = new Run(job, state, new Runner(job, state, allocator, loop));
    run.thread.start();
    return run;
  }

  /** Returns the report as it stands. */
  public Report progress() {
    return state.report();
  }

  /**
   * Asks the run to commit what it holds, as soon as an epoch can end, and to end without an error.
   * A full read cannot end early, and is cancelled.
   */
  public void stop() {
    if (checkpointed) {
      state.stop();
    } else {
      cancel();
    }
  }

  /** Asks the run to abort, and returns. A commit that is under way may still succeed. */
  public void cancel() {
    state.cancel(
        new OutfallException(ErrorCode.INTERRUPTED, "it was interrupted").during("finish the run"));
  }

  /** Waits at most this long for the end, and says whether it came. An interrupt cancels. */
  public boolean awaitFor(Duration limit) {
    try {
      thread.join(Math.max(1, limit.toMillis()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      await();
    }
    return !thread.isAlive();
  }

  /** Waits for the end. An interrupt cancels the run, and is set again once it has cleaned up. */
  public Report await() {
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
        cancel();
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return progress();
  }
}
