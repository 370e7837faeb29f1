package dev.outfall.engine.error;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Ends an attempt on all of its threads, at the first error or early outcome. */
public final class FailureSignal {
  private final List<Runnable> alarms = new ArrayList<>();
  private volatile @Nullable OutfallException first;
  private @Nullable Outcome early;

  /** Once it is closed, it is not running and will not run. */
  public interface Alarm extends AutoCloseable {
    @Override
    void close();
  }

  /** Later errors are dropped: they are mostly what giving up causes. */
  public synchronized void report(OutfallException error) {
    if (first == null) {
      first = error;
      alarms.forEach(this::sound);
    }
  }

  /** Cancels whatever is running, as an error would, unless an error came first. */
  public synchronized void endEarly(Outcome outcome) {
    if (first == null) {
      early = outcome;
      report(OutfallException.stopped(null));
    }
  }

  /** Returns how the work so far has ended, or throws its error. */
  public synchronized Outcome outcome() {
    if (early != null) {
      return early;
    }
    check();
    return Outcome.DONE;
  }

  /** Adds something to do at the first error, or now if there has been one. */
  public synchronized Alarm onFailure(Runnable alarm) {
    alarms.add(alarm);
    if (first != null) {
      sound(alarm);
    }
    return () -> remove(alarm);
  }

  /** Does some work with an alarm set. */
  public <T> T armed(Runnable alarm, Supplier<T> work) {
    Alarm set = onFailure(alarm);
    try {
      return work.get();
    } finally {
      set.close();
    }
  }

  /** Does some work that the first error interrupts. */
  public <T> T interruptibly(Supplier<T> work) {
    try {
      check();
      return armed(Thread.currentThread()::interrupt, work);
    } finally {
      Thread.interrupted();
    }
  }

  public void interruptibly(Runnable work) {
    interruptibly(supplying(work));
  }

  /** Adapts work that has no result. */
  public static Supplier<Runnable> supplying(Runnable work) {
    return () -> {
      work.run();
      return work;
    };
  }

  /** Closes all alarms. */
  public synchronized void disarm() {
    alarms.clear();
  }

  public Optional<OutfallException> error() {
    return Optional.ofNullable(first);
  }

  public void check() {
    OutfallException error = first;
    if (error != null) {
      throw error;
    }
  }

  private synchronized void remove(Runnable alarm) {
    alarms.remove(alarm);
  }

  private void sound(Runnable alarm) {
    try {
      alarm.run();
    } catch (Throwable thrown) {
      // The alarms after this one must still sound, or the run would never end.
      requireNonNull(first).addSuppressed(thrown);
    }
  }
}
