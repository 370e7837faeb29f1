package dev.outfall.postgres.log;

import org.postgresql.replication.LogSequenceNumber;

/** Positions in the write-ahead log, as the server spells them. */
public final class Lsn {
  private Lsn() {}

  public static long parse(String text) {
    return LogSequenceNumber.valueOf(text).asLong();
  }

  static String text(long lsn) {
    return LogSequenceNumber.valueOf(lsn).asString();
  }
}
