package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.SinkContext.Role;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;

/** The context of a sink that is its pipeline's only writer, and its committer too. */
final class LocalContext implements SinkContext, AutoCloseable {
  private static final long TIMER_GRACE_SECONDS = 2;

  private final Job job;
  private final RunState state;
  private final Failure failure;
  private final BufferAllocator allocator;
  private final int attempt;
  private final ReentrantLock timerTurn = new ReentrantLock();
  // Starts its thread only when a task is scheduled.
  private final ScheduledExecutorService timers =
      Executors.newSingleThreadScheduledExecutor(task -> Snapshot.daemon(task, "outfall-timer"));

  LocalContext(Job job, RunState state, Failure failure, BufferAllocator allocator, int attempt) {
    this.job = job;
    this.state = state;
    this.failure = failure;
    this.allocator = allocator;
    this.attempt = attempt;
  }

  @Override
  public String pipeline() {
    return job.name();
  }

  @Override
  public Role role() {
    return Role.BOTH;
  }

  @Override
  public boolean checkpointed() {
    return job.checkpointed();
  }

  @Override
  public boolean namesDestinations() {
    return job.writing().into().isPresent();
  }

  @Override
  public int index() {
    return 0;
  }

  @Override
  public int attempt() {
    return attempt;
  }

  @Override
  public int parallelism() {
    // A poll has an order. So have captured changes, but not the snapshot before them.
    return job.reading().mode() == ReadMode.INCREMENTAL ? 1 : job.tuning().parallelism();
  }

  @Override
  public BufferAllocator allocator() {
    return allocator;
  }

  @Override
  public Clock clock() {
    return Clock.systemUTC();
  }

  @Override
  public synchronized Future<?> schedule(Duration delay, Runnable task) {
    if (timers.isShutdown()) {
      return CompletableFuture.completedFuture(null);
    }
    return timers.schedule(() -> runTimer(task), delay.toNanos(), TimeUnit.NANOSECONDS);
  }

  @Override
  public LongAdder counter(String name) {
    return state.counter(name);
  }

  @Override
  public void reject(Batch batch, int row, String reason) {
    failure.report(job.endpoints().writing(batch.badRow(row, reason)));
  }

  @Override
  public void warn(String message) {
    state.warn(message);
  }

  /** Does some work while no task runs. After a full read's only commit, none runs again. */
  <T> T withoutTimers(Supplier<T> work) {
    if (!job.checkpointed()) {
      close();
      return work.get();
    }
    timerTurn.lock();
    try {
      return work.get();
    } finally {
      timerTurn.unlock();
    }
  }

  /** Stops the timers, and waits for a task that is running. */
  @Override
  public void close() {
    synchronized (this) {
      timers.shutdownNow();
    }
    try {
      timers.awaitTermination(TIMER_GRACE_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void runTimer(Runnable task) {
    timerTurn.lock();
    try {
      task.run();
    } catch (Throwable thrown) {
      if (!timers.isShutdown()) {
        failure.report(job.endpoints().writing(thrown));
      }
    } finally {
      timerTurn.unlock();
    }
  }
}
