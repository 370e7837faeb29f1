package dev.outfall.postgres.sink;

import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Leftovers;
import dev.outfall.postgres.catalog.OwnTables;
import dev.outfall.postgres.client.PgSession;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;

/**
 * The table of the batch jobs that have committed lately, from which a committer that repeats one
 * learns of it. Every method works within the caller's transaction.
 */
record BatchCommits(String name) {
  private static final String NAME = "_outfall_commits";
  // Longer than staged rows are kept, so that they are gone before their commit is forgotten.
  private static final Duration KEPT = Leftovers.LONGEST_WAIT.multipliedBy(4);

  static BatchCommits findOrCreate(Destination destination) {
    PgSession session = destination.session();
    return new BatchCommits(
        OwnTables.findOrLock(session, NAME).stream()
            .filter(OwnTables.Found::writable)
            .map(OwnTables.Found::name)
            .findFirst()
            .orElseGet(
                () -> {
                  String table = OwnTables.placeFor(destination, NAME);
                  session.execute(
                      "CREATE TABLE IF NOT EXISTS "
                          + table
                          + " (pipeline text, lineage text, epoch bigint, committed_at timestamptz NOT NULL, PRIMARY KEY (pipeline, lineage, epoch))");
                  return table;
                }));
  }

  /** Records a commit, unless it is there. It waits for one that is under way. */
  boolean claim(PgSession session, Epoch epoch, Instant now) {
    return session.test(
        "INSERT INTO " + name + " VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING true",
        epoch.pipeline(),
        epoch.lineage(),
        epoch.number(),
        now.atOffset(ZoneOffset.UTC));
  }

  /**
   * Passes over records that another job is removing, so that the two do not wait for each other.
   */
  void expire(PgSession session, Instant now) {
    session.first(
        "DELETE FROM %s WHERE ctid IN (SELECT ctid FROM %1$s WHERE committed_at < ? FOR UPDATE SKIP LOCKED) RETURNING 1"
            .formatted(name),
        now.minus(KEPT).atOffset(ZoneOffset.UTC));
  }
}
