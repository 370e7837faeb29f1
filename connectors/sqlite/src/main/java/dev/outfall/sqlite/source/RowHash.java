package dev.outfall.sqlite.source;

import static dev.outfall.jdbc.source.StableHash.add;

import java.sql.SQLException;

/** Hashes values as SQLite stores them. Checkpoints hold the results, so it must never change. */
final class RowHash {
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
            case TEXT -> add(add(hash, 3), row.bytes());
            case BLOB -> add(add(hash, 4), row.bytes());
          };
    }
    return hash;
  }
}
