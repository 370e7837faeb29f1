package dev.outfall.sqlite;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.sql.SQLException;

/** Hashes values as SQLite stores them. Checkpoints hold the results, so it must never change. */
final class RowHash {
  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private RowHash() {}

  static long of(Cursor row, int[] columns) throws SQLException {
    long hash = 0;
    for (int column : columns) {
      row.load(column);
      hash =
          switch (row.kind) {
            case NULL -> add(hash, 0);
            case INTEGER -> add(add(hash, 1), row.integer);
            case REAL -> add(add(hash, 2), Double.doubleToLongBits(row.real));
            case TEXT -> addBytes(add(hash, 3), row.bytes());
            case BLOB -> addBytes(add(hash, 4), row.bytes());
          };
    }
    return hash;
  }

  private static long addBytes(long before, byte[] bytes) {
    long hash = add(before, bytes.length);
    int at = 0;
    for (; at <= bytes.length - Long.BYTES; at += Long.BYTES) {
      hash = add(hash, (long) WORD.get(bytes, at));
    }
    long rest = 0;
    for (; at < bytes.length; at++) {
      rest = (rest << 8) | (bytes[at] & 0xff);
    }
    return add(hash, rest);
  }

  /** The mix of SplitMix64, in which each bit of the input reaches each bit of the output. */
  private static long add(long hash, long word) {
    long mixed = (hash ^ word) + 0x9e3779b97f4a7c15L;
    mixed = (mixed ^ (mixed >>> 30)) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
    return mixed ^ (mixed >>> 31);
  }
}
