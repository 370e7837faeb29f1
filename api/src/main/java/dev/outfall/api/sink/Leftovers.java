package dev.outfall.api.sink;

import java.time.Duration;
import java.time.Instant;

/**
 * Tells a committer which of the writers' staged work will never commit. Ask after each commit that
 * ends as committed or as already committed.
 *
 * @param checkpointed whether the committer's job is, and so holds its pipeline's fence
 */
public record Leftovers(Epoch committed, boolean checkpointed, Instant now) {
  /** What a batch job staged longer ago than this is left over. */
  public static final Duration LONGEST_WAIT = Duration.ofDays(7);

  /**
   * Whether some staged work is left over.
   *
   * @param epoch what {@link SinkContext#epoch} gave its writer
   * @param streaming whether its job is checkpointed. Such a job can be restored at any age
   * @param beforeFence whether it was there before this committer took its fence
   */
  public boolean include(Epoch epoch, boolean streaming, Instant stagedAt, boolean beforeFence) {
    if (epoch.sharesLineage(committed)) {
      return epoch.number() <= committed.number();
    } else if (streaming) {
      return checkpointed && beforeFence && epoch.pipeline().equals(committed.pipeline());
    }
    return stagedAt.plus(LONGEST_WAIT).isBefore(now);
  }
}
