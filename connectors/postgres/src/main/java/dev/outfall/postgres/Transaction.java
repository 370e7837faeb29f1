package dev.outfall.postgres;

import dev.outfall.api.Operation;
import dev.outfall.api.source.ChangeWriter;

/** The transaction that is being read, and how many of its changes have been. */
final class Transaction {
  private long lsn;
  private long committedAt;
  private long changes;

  /** Takes the position of its commit, and microseconds since 1970. */
  void begin(long commitLsn, long time) {
    lsn = commitLsn;
    committedAt = time;
    changes = 0;
  }

  long lsn() {
    return lsn;
  }

  long committedAt() {
    return committedAt;
  }

  void beginChange(ChangeWriter out, Operation operation) {
    out.begin(operation, lsn, changes++, committedAt);
  }
}
