package dev.outfall.postgres.copy;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Encodes values of one, two, four or eight bytes. */
final class FixedEncoder extends FieldEncoder {
  private final int width;
  private final @Nullable IntPredicate isNull;
  private final Values source;
  private final long[] values = new long[BLOCK];

  /** Reads a block of values. */
  interface Values {
    void read(int from, int count, long[] values);
  }

  FixedEncoder(int width, Column column, Values source) {
    this(width, column.hasNulls() ? column::isNull : null, source);
  }

  FixedEncoder(int width, @Nullable IntPredicate isNull, Values source) {
    this.width = width;
    this.isNull = isNull;
    this.source = source;
  }

  /** Encodes dates or times. The infinities, at both ends of the range, keep their bits. */
  static FixedEncoder since2000(Batch batch, Column column, long epoch, long infinity) {
    Values shifted =
        (from, count, values) -> {
          column.getLongs(from, count, values);
          for (int i = 0; i < count; i++) {
            long value = values[i];
            if (value != infinity && value > ~infinity + epoch) {
              values[i] = value - epoch;
            } else if (value != infinity && value != ~infinity && !column.isNull(from + i)) {
              throw outOfRange(batch, column, from + i);
            }
          }
        };
    return new FixedEncoder(column.type().width(), column, shifted);
  }

  @Override
  public void measure(int from, int count, int[] sizes) {
    source.read(from, count, values);
    for (int i = 0; isNull != null && i < count; i++) {
      nulls[i] = isNull.test(from + i);
    }
    for (int i = 0; i < count; i++) {
      sizes[i] += nulls[i] ? 4 : 4 + width;
    }
  }

  @Override
  public void write(int count, byte[] out, int[] places) {
    for (int i = 0; i < count; i++) {
      int at = places[i];
      INT.set(out, at, nulls[i] ? -1 : width);
      places[i] = at + (nulls[i] ? 4 : 4 + width);
      if (nulls[i]) {
        continue;
      }
      if (width == 4) {
        INT.set(out, at + 4, (int) values[i]);
      } else if (width == 8) {
        LONG.set(out, at + 4, values[i]);
      } else if (width == 2) {
        SHORT.set(out, at + 4, (short) values[i]);
      } else {
        out[at + 4] = (byte) values[i];
      }
    }
  }
}
