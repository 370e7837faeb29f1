package dev.outfall.async;

import org.jspecify.annotations.Nullable;

/**
 * Entries of one batch, side by side. Queues hold {@link Span}s of them, so that an entry costs no
 * object of its own unless its key repeats or it fails.
 */
final class Chunk {
  final String target;

  /** Null for restored entries, whose rows are gone. */
  final Loans.@Nullable Loan loan;

  final Entry[] entries;
  final int[] rows;

  /** The size of all entries before an index. */
  final long[] bytesBefore;

  int size;

  Chunk(String target, Loans.@Nullable Loan loan, int capacity) {
    this.target = target;
    this.loan = loan;
    entries = new Entry[capacity];
    rows = new int[capacity];
    bytesBefore = new long[capacity + 1];
  }

  /** Returns the size of all entries so far. */
  long add(int row, Entry entry, int bytes) {
    int at = size++;
    entries[at] = entry;
    rows[at] = row;
    long total = bytesBefore[at] + bytes;
    bytesBefore[at + 1] = total;
    return total;
  }

  Span whole() {
    return new Span(this, 0, size, 0, 0, 0);
  }
}
