package dev.outfall.jdbc.sink;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.CommitStore.Fenced;
import dev.outfall.api.sink.Progress;
import dev.outfall.jdbc.Session;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The table in which a SQL destination keeps each pipeline's fence and progress. Every method works
 * within the caller's transaction.
 *
 * @param name as SQL names it, quotes included
 */
public record CheckpointTable(Session session, String name, Dialect dialect) {
  public static final String NAME = "_outfall_checkpoints";

  /**
   * What differs between servers. In the statements, {@code %s} is the table and {@code ?} the
   * pipeline.
   *
   * @param raise adds a row with the fence 1, or raises the fence of the one that is there
   * @param lock locks the row, and returns its fence and progress as last committed
   */
  public record Dialect(String keyType, String raise, String lock, String tableOptions) {
    public static final Dialect STANDARD =
        new Dialect(
            "TEXT",
            """
            INSERT INTO %s AS kept (pipeline, fence) VALUES (?, 1)
            ON CONFLICT (pipeline) DO UPDATE SET fence = kept.fence + 1""",
            "UPDATE %s SET fence = fence WHERE pipeline = ? RETURNING fence, progress",
            "");
  }

  public CheckpointTable(Session session, String name) {
    this(session, name, Dialect.STANDARD);
  }

  public void create(String binaryType) {
    session.execute(
        "CREATE TABLE IF NOT EXISTS %s (pipeline %s PRIMARY KEY, fence BIGINT NOT NULL, progress %s)%s"
            .formatted(name, dialect.keyType, binaryType, dialect.tableOptions));
  }

  /** Raises the fence. It waits for a commit that is under way, and so learns its outcome. */
  public Fenced takeFence(String pipeline) {
    session.update(dialect.raise.formatted(name), pipeline);
    return lock(pipeline);
  }

  /** Reads the pipeline's row, which then cannot change until the transaction ends. */
  public Fenced lock(String pipeline) {
    Session.RowReader<Fenced> reader =
        row ->
            new Fenced(
                row.getLong(1), Optional.ofNullable(row.getBytes(2)).map(Progress::fromBytes));
    return lock(pipeline, reader).stream().findFirst().orElse(Fenced.NONE);
  }

  /** Stores progress in a row that is locked. */
  public void store(Progress progress) {
    session.update(
        "UPDATE " + name + " SET progress = ? WHERE pipeline = ?",
        progress.toBytes(),
        progress.epoch().pipeline());
  }

  public List<Progress> peek() {
    return session.query(
        "SELECT progress FROM " + name + " WHERE progress IS NOT NULL ORDER BY pipeline",
        row -> Progress.fromBytes(row.getBytes(1)));
  }

  /** The row stays, so that its fence never starts over. */
  void forget(String pipeline, Predicate<TableName> tables) {
    for (Optional<byte[]> stored : lock(pipeline, row -> Optional.ofNullable(row.getBytes(2)))) {
      session.update(
          "UPDATE " + name + " SET fence = fence + 1, progress = NULL WHERE pipeline = ?",
          pipeline);
      stored.flatMap(bytes -> Progress.without(bytes, tables)).ifPresent(this::store);
    }
  }

  private <T> List<T> lock(String pipeline, Session.RowReader<T> reader) {
    return session.query(dialect.lock.formatted(name), reader, pipeline);
  }
}
