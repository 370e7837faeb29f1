package dev.outfall.async;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The entries of neighbouring rows. Queues hold {@link Span}s of them, so that an entry costs no
 * object of its own unless its key repeats or it fails.
 */
final class Chunk {
  private static final int MOST_ENTRIES = 1_000;
  private static final int ENOUGH_BYTES = 1 << 20;

  // Copying nulls is faster than storing each.
  private static final Entry[] NOTHING = new Entry[MOST_ENTRIES];

  final String target;

  /** Null for restored entries, whose rows are gone. */
  final Loans.@Nullable Loan loan;

  final int firstRow;
  final Entry[] entries;

  /** The size of all entries before an index. */
  final int[] bytesBefore;

  int size;
  boolean hasKeys;

  Chunk(String target, Loans.@Nullable Loan loan, int firstRow, int rows) {
    this.target = target;
    this.loan = loan;
    this.firstRow = firstRow;
    entries = new Entry[Math.min(rows, MOST_ENTRIES)];
    bytesBefore = new int[entries.length + 1];
  }

  /**
   * Takes entries until it is full or comes to a barrier.
   *
   * @return why the row after its last is bad, if that is what stopped it
   */
  @Nullable String fill(Entries source, Service service, long largest) {
    // Locals, as this loop is most of the toolkit's cost.
    Entry[] into = entries;
    int[] before = bytesBefore;
    int first = firstRow;
    int at = 0;
    int total = 0;
    boolean keys = false;
    try {
      while (at < into.length
          && total < ENOUGH_BYTES
          && (at == 0 || !source.isBarrier(first + at))) {
        Entry entry = source.of(first + at);
        int bytes = service.sizeOf(entry);
        if (bytes > largest) {
          return String.format(
              Locale.ROOT,
              "the record takes %,d bytes, and maxRecordSizeInBytes is %,d",
              bytes,
              largest);
        }
        keys |= entry.key() != null;
        total += bytes;
        into[at++] = entry;
        before[at] = total;
      }
      return null;
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      }
      return e.reason();
    } finally {
      size = at;
      hasKeys = keys;
    }
  }

  /** Lets go of entries, so that a slow one does not keep the data of all others alive. */
  void clear(int from, int to) {
    System.arraycopy(NOTHING, 0, entries, from, to - from);
  }

  Span whole() {
    return new Span(this, 0, size, 0, 0, 0);
  }
}
