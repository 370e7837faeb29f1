package dev.outfall.engine;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Where a run stands, or how it ended.
 *
 * @param sink how the destination describes itself
 * @param counters what the sink counted
 */
public record Report(
    String sink,
    Phase phase,
    Duration elapsed,
    List<Table> tables,
    Committed committed,
    Optional<OutfallException> error,
    List<String> warnings,
    Map<String, Long> counters) {

  /** The steps of a run, in order. */
  public enum Phase {
    OPENING,
    COPYING,
    PREPARING,
    COMMITTING,
    ABORTING,
    /** Between polls, or before another try. */
    WAITING,
    ENDED
  }

  /** What the destination has kept of the run. */
  public enum Committed {
    NOTHING,
    /** The sink's writes show at once, so those that it made remain. */
    WRITTEN_ROWS,
    /** Those epochs stay, and the next run goes on from their checkpoint. */
    EARLIER_EPOCHS,
    EVERYTHING,
    /** The commit's answer was lost. */
    UNKNOWN
  }

  /**
   * One source table.
   *
   * @param destinations how many tables its rows go to, which routing decides
   * @param rowsWritten what the sink accepted, less what has been rolled back
   * @param copied whether the sink has accepted all of its rows
   */
  public record Table(
      TableName name,
      TableName destination,
      int destinations,
      long rowsRead,
      long rowsWritten,
      long rowsRejected,
      long bytesWritten,
      OptionalLong estimatedRows,
      boolean copied) {}

  public long rowsRead() {
    return tables.stream().mapToLong(Table::rowsRead).sum();
  }

  public long rowsWritten() {
    return tables.stream().mapToLong(Table::rowsWritten).sum();
  }

  public long rowsRejected() {
    return tables.stream().mapToLong(Table::rowsRejected).sum();
  }
}
