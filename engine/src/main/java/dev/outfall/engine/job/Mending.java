package dev.outfall.engine.job;

import dev.outfall.api.TableName;
import dev.outfall.engine.error.Errors;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * Whether and how a job mends its destinations.
 *
 * @param audit the time in which a follower compares all rows
 * @param maxDeleted the share of a table that may be deleted at once, in percent
 * @param visiting whether this run is a step of a repair or a resync
 */
public record Mending(Optional<Duration> audit, OptionalInt maxDeleted, boolean visiting) {
  private static final int DEFAULT_SHARE = 25;

  /** Whether a table that someone has changed at a destination is copied afresh unasked. */
  public boolean isAsked() {
    return visiting || audit.isPresent();
  }

  public boolean mayDelete(long rows, long ofRows) {
    return rows * 100 <= ofRows * maxDeleted.orElse(DEFAULT_SHARE);
  }

  /** Refuses to delete so many of a table's rows, since a wrong or empty source looks like that. */
  public void requireDeletable(TableName table, long rows, long ofRows) {
    if (!mayDelete(rows, ofRows)) {
      throw Errors.conflict(
              String.format(
                  Locale.ROOT,
                  "that would delete %,d of its %,d rows, which is more than %d%%",
                  rows,
                  ofRows,
                  maxDeleted.orElse(DEFAULT_SHARE)))
          .during("mend " + table)
          .about(table)
          .hint("Check that the source and the flags are the right ones. " + advice(rows, ofRows));
    }
  }

  /** Refuses to delete rows that may be another source's, unless the user has set a limit. */
  public void requireDeletableAmongOthers(TableName table, long rows, long ofRows) {
    if (rows > 0 && maxDeleted.isEmpty()) {
      throw Errors.conflict(
              String.format(
                  Locale.ROOT,
                  "more than one pipeline has loaded it, and that would delete %,d of its %,d rows",
                  rows,
                  ofRows))
          .during("mend " + table)
          .about(table)
          .hint(
              "To keep them, run this pipeline again with --write upsert. " + advice(rows, ofRows));
    }
  }

  private static String advice(long rows, long ofRows) {
    return "If those rows should go, pass --max-deleted %d."
        .formatted((rows * 100 + ofRows - 1) / ofRows);
  }
}
