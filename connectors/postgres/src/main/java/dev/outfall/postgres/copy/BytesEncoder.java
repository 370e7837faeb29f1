package dev.outfall.postgres.copy;

import dev.outfall.api.Column;

/** Encodes text and bytes, which have the same form on both sides. */
final class BytesEncoder extends FieldEncoder {
  private static final byte JSONB_VERSION = 1;
  // Short values are fetched together. Long ones are not worth a second copy.
  private static final int MOST_TOGETHER = 32 << 10;

  private final Column column;
  private final int prefix;
  private final int[] starts = new int[BLOCK + 1];
  private byte[] together = new byte[0];
  private int from;

  BytesEncoder(Column column, boolean jsonb) {
    this.column = column;
    prefix = jsonb ? 1 : 0;
  }

  @Override
  public void measure(int first, int count, int[] sizes) {
    from = first;
    findNulls(column, from, count);
    column.getStarts(from, count, starts);
    for (int i = 0; i < count; i++) {
      sizes[i] += nulls[i] ? 4 : 4 + prefix + starts[i + 1] - starts[i];
    }
  }

  @Override
  public void write(int count, byte[] out, int[] places) {
    int total = starts[count] - starts[0];
    boolean fetched = total <= MOST_TOGETHER;
    if (fetched) {
      together = total > together.length ? new byte[total + (total >> 2)] : together;
      column.copyTo(from, count, together, 0);
    }
    for (int i = 0; i < count; i++) {
      int at = places[i] + 4;
      int length = starts[i + 1] - starts[i];
      INT.set(out, at - 4, nulls[i] ? -1 : length + prefix);
      if (!nulls[i]) {
        if (prefix > 0) {
          out[at++] = JSONB_VERSION;
        }
        if (fetched) {
          System.arraycopy(together, starts[i] - starts[0], out, at, length);
        } else {
          column.copyTo(from + i, out, at);
        }
        at += length;
      }
      places[i] = at;
    }
  }
}
