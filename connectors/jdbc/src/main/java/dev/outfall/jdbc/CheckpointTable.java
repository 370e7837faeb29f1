package dev.outfall.jdbc;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The table in which a SQL destination keeps each pipeline's fence and progress. Every method works
 * within the caller's transaction.
 *
 * @param name as SQL names it, quotes included
 */
public record CheckpointTable(Session session, String name) {
  public static final String NAME = "_outfall_checkpoints";

  /** A fence, and the progress that was stored when it was read. */
  public record Fenced(long fence, Optional<Progress> progress) {}

  public void create(String binaryType) {
    session.execute(
        "CREATE TABLE IF NOT EXISTS %s (pipeline TEXT PRIMARY KEY, fence BIGINT NOT NULL, progress %s)"
            .formatted(name, binaryType));
  }

  /** Raises the fence. It waits for a commit that is under way, and so learns its outcome. */
  public Fenced takeFence(String pipeline) {
    String sql =
        """
        INSERT INTO %s AS kept (pipeline, fence) VALUES (?, 1)
        ON CONFLICT (pipeline) DO UPDATE SET fence = kept.fence + 1 RETURNING fence, progress"""
            .formatted(name);
    return session.query(sql, CheckpointTable::read, pipeline).get(0);
  }

  /**
   * Locks the pipeline's row until the transaction ends.
   *
   * @return the outcome of a commit that must change nothing; empty if it may go on
   */
  public Optional<CommitOutcome> refuse(Epoch epoch, long fence) {
    List<Fenced> stored = lock(epoch.pipeline(), CheckpointTable::read);
    // The fence comes first: a successor may have committed other rows under this epoch's number.
    if (stored.isEmpty() || stored.get(0).fence() != fence) {
      return Optional.of(CommitOutcome.FENCED);
    }
    return stored
        .get(0)
        .progress()
        .filter(progress -> progress.includes(epoch))
        .map(progress -> CommitOutcome.ALREADY_COMMITTED);
  }

  /** Stores progress. Call {@link #refuse} first. */
  public void store(Progress progress) {
    session.first(
        "UPDATE " + name + " SET progress = ? WHERE pipeline = ? RETURNING fence",
        progress.toBytes(),
        progress.epoch().pipeline());
  }

  public List<Progress> peek() {
    return session.query(
        "SELECT progress FROM " + name + " WHERE progress IS NOT NULL ORDER BY pipeline",
        row -> Progress.fromBytes(row.getBytes(1)));
  }

  /** The row stays, so that its fence never starts over. */
  public void forget(String pipeline, Predicate<TableName> tables) {
    for (Optional<byte[]> stored : lock(pipeline, row -> Optional.ofNullable(row.getBytes(2)))) {
      session.first(
          "UPDATE "
              + name
              + " SET fence = fence + 1, progress = NULL WHERE pipeline = ? RETURNING 1",
          pipeline);
      stored.flatMap(bytes -> Progress.without(bytes, tables)).ifPresent(this::store);
    }
  }

  private <T> List<T> lock(String pipeline, Session.RowReader<T> reader) {
    String sql =
        "UPDATE " + name + " SET fence = fence WHERE pipeline = ? RETURNING fence, progress";
    return session.query(sql, reader, pipeline);
  }

  private static Fenced read(ResultSet row) throws SQLException {
    return new Fenced(
        row.getLong(1), Optional.ofNullable(row.getBytes(2)).map(Progress::fromBytes));
  }
}
