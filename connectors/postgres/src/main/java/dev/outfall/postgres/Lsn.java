package dev.outfall.postgres;

import org.postgresql.replication.LogSequenceNumber;

/** Positions in the write-ahead log, as the server spells them. */
final class Lsn {
  private Lsn() {}

  static long parse(String text) {
    return LogSequenceNumber.valueOf(text).asLong();
  }

  static String text(long lsn) {
    return LogSequenceNumber.valueOf(lsn).asString();
  }
}
