package dev.outfall.async;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.random.RandomGenerator;

/** Decides whether failed entries are sent again, and when. */
final class Retries {
  private static final long FIRST_MILLIS = 25;
  private static final long LONGEST_MILLIS_WHILE_UP = 500;
  private static final long LONGEST_MILLIS = 10_000;

  private final Settings settings;
  private final RandomGenerator random;
  private long lastAcceptedAt;

  Retries(Settings settings, RandomGenerator random, long now) {
    this.settings = settings;
    this.random = random;
    lastAcceptedAt = now;
  }

  /** Reads why a request has no reply, and throws unless that may pass. */
  static Status statusOf(Throwable thrown) {
    Throwable cause = thrown;
    while ((cause instanceof CompletionException || cause instanceof UncheckedIOException)
        && cause.getCause() != null) {
      cause = cause.getCause();
    }
    if (cause instanceof OutfallException error) {
      if (!error.retryable()) {
        throw error;
      }
      return Status.retry(error.reason());
    }
    if (cause instanceof IOException) {
      return Status.retry(cause.toString());
    }
    throw new OutfallException(ErrorCode.INTERNAL, cause.toString(), cause);
  }

  /** Throws for entries that may have taken effect, and must not do so twice. */
  static void requireRepeatable(Request.Outcome failed, Service service) {
    if (!failed.span().entries().stream().allMatch(service::isRepeatable)) {
      throw new OutfallException(
              ErrorCode.OUTCOME_UNKNOWN,
              "a record for %s may or may not have taken effect (%s)"
                  .formatted(failed.span().chunk().target, failed.status().reason()))
          .hint(
              "It is not safe to send twice, so it was not sent again. Check the destination before you rerun.");
    }
  }

  void accepted(long now) {
    lastAcceptedAt = now;
  }

  /** Throws unless entries that have just failed may be sent again. */
  void check(Span failed, String reason, long now) {
    String target = failed.chunk().target;
    if (settings.failOnError) {
      // Not UNAVAILABLE, after which the runner would try again.
      throw new OutfallException(
              ErrorCode.IO, "a record for " + target + " failed (" + reason + ")")
          .hint("Without failOnError, it would be sent again.");
    }
    if (settings.sequence != null && failed.failures() > settings.sequence.retries()) {
      throw new OutfallException(
          ErrorCode.UNAVAILABLE,
          "a batch for %s failed %s (%s)"
              .formatted(
                  target, failed.failures() == 1 ? "once" : failed.failures() + " times", reason));
    }
    long millis = now - failed.failingSince();
    if (millis >= settings.retryBudget.toMillis()) {
      throw new OutfallException(
              ErrorCode.UNAVAILABLE,
              String.format(
                  Locale.ROOT,
                  "a record for %s still fails after %d tries in %.1f s (%s)",
                  target,
                  failed.failures(),
                  millis / 1000.0,
                  reason))
          .hint("Check the service and its capacity. To wait for longer, raise retryBudgetMS.");
    }
  }

  /** Waits double, but grow long only while the service accepts nothing at all. */
  Duration delay(int failures, long now) {
    if (settings.sequence != null) {
      return settings.sequence.backoff();
    }
    long longest =
        Math.min(LONGEST_MILLIS, Math.max(LONGEST_MILLIS_WHILE_UP, now - lastAcceptedAt));
    long most = Math.min(longest, FIRST_MILLIS << Math.min(failures - 1, 20));
    return Duration.ofMillis(most - random.nextLong(most / 2 + 1));
  }
}
