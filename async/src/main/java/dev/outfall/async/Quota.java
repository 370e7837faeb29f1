package dev.outfall.async;

/** Holds requests to a fixed number of entries and bytes a second. Idle time earns no burst. */
final class Quota {
  private final double entriesPerSecond;
  private final double bytesPerSecond;
  private double nextSendAt;
  private long lastSentAt;

  Quota(Sequence.Rules rules) {
    entriesPerSecond = rules.entriesPerSecond();
    bytesPerSecond = rules.bytesPerSecond();
  }

  /** Returns the milliseconds until the next request may go. */
  long delay(long now) {
    if (now < lastSentAt) {
      // The clock was set back.
      nextSendAt -= (double) (lastSentAt - now);
      lastSentAt = now;
    }
    return Math.max(0, (long) nextSendAt - now);
  }

  void sent(Request request, long now) {
    long bytes = request.spans.stream().mapToLong(Span::bytes).sum();
    double seconds =
        Math.max(request.entries.size() / entriesPerSecond, (double) bytes / bytesPerSecond);
    nextSendAt = Math.max(nextSendAt, (double) now) + 1000 * seconds;
    lastSentAt = now;
  }
}
