package dev.outfall.async;

/**
 * The entries a second that one target is offered. There is no limit until it throttles; from then
 * on the limit is set anew each second, from what the target accepted.
 */
final class Pace {
  private static final long PERIOD_MILLIS = 1_000;
  private static final double UNLIMITED = Double.POSITIVE_INFINITY;
  private static final double LEAST_RATE = 10;
  // A little more than was accepted, so that spare capacity is found.
  private static final double HEADROOM = 1.25;
  private static final double TOLERATED_SHARE = 0.1;
  private static final int REQUESTS_A_SECOND = 10;

  private double rate = UNLIMITED;
  private double nextSendAt;
  private long periodStart;
  private long accepted;
  private long throttled;
  private double rateBeforeCut;
  // Zero unless the last period ended in a cut.
  private double shareBeforeCut;
  // The share that is throttled at any rate, as by one hot shard. Zero unless a cut has shown it.
  private double incurable;

  boolean isEngaged() {
    return rate != UNLIMITED || throttled > 0;
  }

  /** Returns the most entries for one request, which spreads a second's worth over the second. */
  int requestSize() {
    return (int) Math.ceil(rate / REQUESTS_A_SECOND);
  }

  /** Returns the milliseconds until the next request may go. */
  long delay(long now) {
    // No request earns a longer pause, so the clock must have been set back.
    if (nextSendAt > (double) now + PERIOD_MILLIS) {
      nextSendAt = (double) now;
    }
    return Math.max(0, (long) nextSendAt - now);
  }

  void sent(int entries, long now) {
    nextSendAt = Math.max(nextSendAt, (double) now) + entries * 1000.0 / rate;
  }

  void answered(int moreAccepted, int moreThrottled, long now) {
    if (!isEngaged()) {
      periodStart = now;
      accepted = 0;
    }
    accepted += moreAccepted;
    throttled += moreThrottled;
    long elapsed = Math.abs(now - periodStart);
    if (elapsed >= PERIOD_MILLIS && accepted + throttled > 0) {
      // A longer period was mostly idle, which says nothing of the target.
      adjust(Math.min(elapsed, 2 * PERIOD_MILLIS) / 1000.0);
      periodStart = now;
      accepted = 0;
      throttled = 0;
    }
  }

  private void adjust(double seconds) {
    double offered = (accepted + throttled) / seconds;
    double share = (double) throttled / (accepted + throttled);
    double lastShare = shareBeforeCut;
    shareBeforeCut = 0;
    double lastIncurable = incurable;
    incurable = 0;
    if (1 - share >= (1 - TOLERATED_SHARE) * (1 - lastIncurable)) {
      incurable = share > TOLERATED_SHARE ? lastIncurable : 0;
      rate = rate > 4 * offered ? UNLIMITED : rate * (throttled == 0 ? 2 : HEADROOM);
    } else if (accepted == 0) {
      rate = Math.max(LEAST_RATE, Math.min(rate, offered) / 2);
    } else if (lastShare > 0 && share > 0.75 * lastShare) {
      // The cut did not help, so the rate is not the cause. More cuts would only starve the rest.
      rate = rateBeforeCut;
      incurable = Math.min(share, lastShare);
    } else {
      rateBeforeCut = rate;
      shareBeforeCut = share;
      rate = Math.max(LEAST_RATE, HEADROOM * accepted / seconds);
    }
  }
}
