package dev.outfall.postgres.log;

import java.time.Instant;

/**
 * A point of one database's log. Every transaction that committed before it has been read.
 *
 * @param database names it by the system's identifier, which a standby shares
 * @param time when the source was last known to be there
 */
public record LogPoint(String database, int timeline, long lsn, Instant time) {
  LogPoint at(long otherLsn, Instant otherTime) {
    return new LogPoint(database, timeline, otherLsn, otherTime);
  }
}
