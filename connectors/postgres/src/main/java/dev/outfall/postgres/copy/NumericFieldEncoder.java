package dev.outfall.postgres.copy;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.sink.EncodedBuffer;

/**
 * Encodes a column of numerics. In the usual block, where every value fits a long, all get as many
 * groups as the largest needs, and the server strips the zeros. Any other goes value by value.
 */
final class NumericFieldEncoder extends FieldEncoder {
  // Leaves room to scale a value up to a whole group.
  private static final long SMALL = 1L << 52;

  private final Batch batch;
  private final Column column;
  private final long[] halves = new long[2 * BLOCK];
  private final EncodedBuffer fields = new EncodedBuffer();
  private final NumericEncoder numerics = new NumericEncoder(fields);
  private final int[] starts = new int[BLOCK + 1];
  private final int padding;
  // 0 for a block that goes value by value.
  private int groups;

  NumericFieldEncoder(Batch batch, Column column) {
    this.batch = batch;
    this.column = column;
    padding = NumericDecoder.POWERS[-column.scale() & 3];
  }

  @Override
  public void measure(int from, int count, int[] sizes) {
    findNulls(column, from, count);
    groups = column.type() == ColumnType.DECIMAL ? countGroups(from, count) : 0;
    if (groups == 0) {
      encodeEach(from, count, sizes);
      return;
    }
    for (int i = 0; i < count; i++) {
      sizes[i] += nulls[i] ? 4 : 12 + 2 * groups;
    }
  }

  @Override
  public void write(int count, byte[] out, int[] places) {
    if (groups > 0) {
      writeSmall(count, out, places);
      return;
    }
    for (int i = 0; i < count; i++) {
      int length = starts[i + 1] - starts[i];
      System.arraycopy(fields.array(), starts[i], out, places[i], length);
      places[i] += length;
    }
  }

  private int countGroups(int from, int count) {
    column.getLongs(from, count, halves);
    long largest = 0;
    for (int i = 0; i < count; i++) {
      long low = halves[2 * i];
      if (!nulls[i]) {
        if (halves[2 * i + 1] != low >> 63 || low >= SMALL || low <= -SMALL) {
          return 0;
        }
        largest = Math.max(largest, Math.abs(low));
      }
    }
    int needed = 1;
    for (long rest = largest * padding; rest >= 10_000; rest /= 10_000) {
      needed++;
    }
    return needed;
  }

  private void writeSmall(int count, byte[] out, int[] places) {
    int weight = groups - 1 - ((column.scale() + 3) >> 2);
    long head = NumericEncoder.head(groups, weight, 0, column.scale());
    long negative = NumericEncoder.head(groups, weight, NumericDecoder.NEGATIVE, column.scale());
    for (int i = 0; i < count; i++) {
      int at = places[i];
      if (nulls[i]) {
        INT.set(out, at, -1);
        places[i] = at + 4;
        continue;
      }
      long value = halves[2 * i];
      INT.set(out, at, 8 + 2 * groups);
      LONG.set(out, at + 4, value < 0 ? negative : head);
      long rest = Math.abs(value) * padding;
      for (int group = groups - 1; group >= 0; group--) {
        long higher = rest / 10_000;
        SHORT.set(out, at + 12 + 2 * group, (short) (rest - higher * 10_000));
        rest = higher;
      }
      places[i] = at + 12 + 2 * groups;
    }
  }

  private void encodeEach(int from, int count, int[] sizes) {
    fields.clear();
    for (int i = 0; i < count; i++) {
      if (nulls[i]) {
        fields.putInt(-1);
      } else if (column.type() == ColumnType.DECIMAL) {
        numerics.putDecimal(halves[2 * i + 1], halves[2 * i], column.scale());
      } else if (!numerics.putNumber(column, from + i)) {
        throw outOfRange(batch, column, from + i);
      }
      starts[i + 1] = fields.size();
      sizes[i] += starts[i + 1] - starts[i];
    }
  }
}
