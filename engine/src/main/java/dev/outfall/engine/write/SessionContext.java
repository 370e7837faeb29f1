package dev.outfall.engine.write;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.internal.Daemons;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.SinkContext.Role;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/** What the engine gives one instance of a sink. */
public final class SessionContext implements SinkContext, AutoCloseable {
  private static final long TIMER_GRACE_SECONDS = 2;

  private final SinkSession session;
  private final FanOut fanOut;
  private final SinkSlot slot;
  private volatile @Nullable Epoch epoch;
  private volatile boolean ordered = true;
  private final ReentrantLock timerTurn = new ReentrantLock();
  // Starts its thread only when a task is scheduled.
  private final ScheduledExecutorService timers =
      Executors.newSingleThreadScheduledExecutor(Daemons.named("outfall-timer"));

  SessionContext(FanOut fanOut, SinkSession session, SinkSlot slot) {
    this.fanOut = fanOut;
    this.session = session;
    this.slot = slot;
  }

  /** Begins a lineage of epochs that no other run or attempt has. */
  public void beginFirst() {
    epoch = new Epoch(pipeline(), UUID.randomUUID().toString(), 0);
  }

  public static Epoch after(Epoch last) {
    return new Epoch(last.pipeline(), last.lineage(), last.number() + 1);
  }

  /** Says which epoch is being written. */
  public void begin(Epoch next) {
    epoch = next;
  }

  /** Says, before the first row, that a shuffle has lost the order of the rows. */
  public void expectNoOrder() {
    ordered = false;
  }

  public boolean isWriting(@Nullable Epoch other) {
    return other != null && other.equals(epoch);
  }

  public Epoch currentEpoch() {
    return requireNonNull(epoch);
  }

  @Override
  public Optional<Epoch> epoch() {
    return role() == Role.BOTH ? Optional.empty() : Optional.ofNullable(epoch);
  }

  @Override
  public String pipeline() {
    return fanOut.output.id().name();
  }

  @Override
  public Role role() {
    return slot.role();
  }

  @Override
  public String source() {
    return fanOut.output.errors().source();
  }

  @Override
  public boolean checkpointed() {
    return fanOut.output.mode().checkpointed();
  }

  @Override
  public boolean namesDestinations() {
    return fanOut.output.namesTables() || session.tables.areResolved();
  }

  @Override
  public int index() {
    return slot.index();
  }

  @Override
  public int writers() {
    return slot.writers();
  }

  @Override
  public boolean rowsAreOrdered() {
    return ordered;
  }

  @Override
  public int attempt() {
    return slot.attempt();
  }

  @Override
  public int parallelism() {
    return slot.parallelism();
  }

  @Override
  public BufferAllocator allocator() {
    return fanOut.allocator;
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
    return session.state.counter(name);
  }

  @Override
  public void reject(Batch batch, int row, String reason) {
    try {
      session.badRows.reject(batch, row, reason);
    } catch (RuntimeException e) {
      fanOut.fail(session, e);
    }
  }

  @Override
  public boolean toleratesBadRows() {
    return fanOut.output.badRows().tolerated();
  }

  @Override
  public void warn(String message) {
    session.state.warn(message);
  }

  /** Commits while no task runs. After a commit that is the last, none runs again. */
  <T> T withoutTimers(boolean last, Supplier<T> work) {
    if (last) {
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
        fanOut.fail(session, thrown);
      }
    } finally {
      timerTurn.unlock();
    }
  }
}
