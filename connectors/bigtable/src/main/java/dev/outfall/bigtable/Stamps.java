package dev.outfall.bigtable;

import java.time.Clock;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * Gives one table's changes their times, each later than the last, as Bigtable shows the newest
 * cell and not the last to arrive.
 */
final class Stamps {
  private final Clock clock;
  // Shared by all tables, so that one which is opened again goes on from where it was.
  private final AtomicLong latest;
  private long last;

  Stamps(Clock clock, AtomicLong latest) {
    this.clock = clock;
    this.latest = latest;
    last = latest.get();
  }

  synchronized long next() {
    if (clock.millis() <= last) {
      // A time ahead of the clock would hide the writes of the next run.
      LockSupport.parkNanos(1_000_000);
    }
    last = latest.accumulateAndGet(Math.max(clock.millis(), last + 1), Math::max);
    return last;
  }
}
