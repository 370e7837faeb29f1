package dev.outfall.engine;

import java.time.Duration;
import java.util.Optional;
import java.util.Random;
import java.util.function.LongSupplier;

/** The waits between tries: they double, with jitter, until a time budget is spent. */
final class Backoff {
  private static final long FIRST_NANOS = Duration.ofMillis(100).toNanos();
  private static final long LONGEST_NANOS = Duration.ofSeconds(10).toNanos();

  private final Duration budget;
  private final LongSupplier nanoClock;
  private final Random random;
  private long since;
  private long nanos;

  Backoff(Duration budget, LongSupplier nanoClock, Random random) {
    this.budget = budget;
    this.nanoClock = nanoClock;
    this.random = random;
  }

  static Backoff of(Job job) {
    return new Backoff(job.retryBudget(), System::nanoTime, new Random());
  }

  /** Returns the wait before the next try, or nothing once the budget is spent. */
  Optional<Duration> next() {
    if (nanos == 0) {
      since = nanoClock.getAsLong();
    }
    nanos = Math.min(Math.max(FIRST_NANOS, 2 * nanos), LONGEST_NANOS);
    Duration left = budget.minusNanos(nanoClock.getAsLong() - since);
    Duration wait = Duration.ofNanos(nanos / 2 + random.nextLong(nanos / 2));
    if (left.isNegative() || left.isZero()) {
      return Optional.empty();
    }
    return Optional.of(wait.compareTo(left) < 0 ? wait : left);
  }

  /** Starts over, as the last fault has passed. */
  void reset() {
    nanos = 0;
  }
}
