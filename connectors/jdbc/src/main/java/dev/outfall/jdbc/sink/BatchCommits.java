package dev.outfall.jdbc.sink;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.sink.CommitStore.Fenced;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Leftovers;
import dev.outfall.api.sink.Progress;
import dev.outfall.jdbc.Session;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.Optional;

/**
 * The table of the batch jobs that have committed lately, from which a committer that repeats one
 * learns of it. Every method works within the caller's transaction.
 *
 * @param claim adds a row for a pipeline, lineage, epoch and time, unless that epoch has one
 * @param expire removes the rows from before a time
 */
public record BatchCommits(Session session, String claim, String expire) {
  // Longer than staged rows are kept, so that they are gone before their commit is forgotten.
  private static final Duration KEPT = Leftovers.LONGEST_WAIT.multipliedBy(4);

  /** Records a commit, and returns what was there before. It waits for one that is under way. */
  public Fenced claim(Epoch epoch, Instant now) {
    long added =
        session.update(
            claim, epoch.pipeline(), epoch.lineage(), epoch.number(), now.atOffset(ZoneOffset.UTC));
    return added > 0
        ? Fenced.NONE
        : new Fenced(0, Optional.of(new Progress(epoch, Checkpoint.START, now)));
  }

  public void expire(Instant now) {
    session.update(expire, now.minus(KEPT).atOffset(ZoneOffset.UTC));
  }
}
