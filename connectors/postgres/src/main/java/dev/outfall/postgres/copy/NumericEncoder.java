package dev.outfall.postgres.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Column;
import dev.outfall.api.sink.EncodedBuffer;
import java.util.Arrays;

/** Writes binary numerics, with their length; see {@link NumericDecoder}. One thread uses it. */
final class NumericEncoder {
  private static final int MAX_WHOLE_DIGITS = 131_068;
  private static final int MAX_SCALE = 16_383;

  private final EncodedBuffer out;
  private final int[] limbs = new int[4];
  // The least significant group first.
  private int[] groups = new int[12];
  private byte[] text = new byte[64];

  NumericEncoder(EncodedBuffer out) {
    this.out = out;
  }

  void putDecimal(long high, long low, int scale) {
    if (high == Long.MIN_VALUE) {
      put(0, 0, NumericDecoder.NAN, 0);
      return;
    }
    int sign = high < 0 ? NumericDecoder.NEGATIVE : 0;
    if (high < 0) {
      high = low == 0 ? -high : ~high;
      low = -low;
    }
    int count = split(high, low, scale & 3);
    put(count, count - 1 - ((scale + 3) >> 2), sign, scale);
  }

  /** Writes a NUMBER, or returns false if PostgreSQL has no such value. */
  boolean putNumber(Column column, int row) {
    int length = column.length(row);
    if (length > text.length) {
      text = new byte[length];
    }
    column.copyTo(row, text, 0);
    if (length == 0 || text[length - 1] > '9') {
      return putWord(new String(text, 0, length, UTF_8));
    }
    int start = text[0] == '-' ? 1 : 0;
    int point = start;
    while (point < length && text[point] != '.') {
      point++;
    }
    int scale = Math.max(0, length - point - 1);
    if (point == start || point - start > MAX_WHOLE_DIGITS || scale > MAX_SCALE) {
      return false;
    }
    int fractionGroups = (scale + 3) >> 2;
    int count = fractionGroups + ((point - start + 3) >> 2);
    if (count > groups.length) {
      groups = new int[count];
    }
    Arrays.fill(groups, 0, count, 0);
    for (int i = start; i < length; i++) {
      int digit = text[i] - '0';
      if (i != point) {
        if (digit < 0 || digit > 9) {
          return false;
        }
        int place = 4 * fractionGroups + (i < point ? point - i - 1 : point - i);
        groups[place >> 2] += digit * NumericDecoder.POWERS[place & 3];
      }
    }
    put(count, count - 1 - fractionGroups, start > 0 ? NumericDecoder.NEGATIVE : 0, scale);
    return true;
  }

  static long head(int count, int weight, int sign, int scale) {
    return (long) count << 48 | (weight & 0xffffL) << 32 | (long) sign << 16 | scale;
  }

  private boolean putWord(String word) {
    int sign =
        switch (word) {
          case "NaN" -> NumericDecoder.NAN;
          case "Infinity" -> NumericDecoder.INFINITY;
          case "-Infinity" -> NumericDecoder.NEGATIVE_INFINITY;
          default -> 0;
        };
    put(0, 0, sign, 0);
    return sign != 0;
  }

  private int split(long high, long low, int partial) {
    limbs[0] = (int) (high >>> 32);
    limbs[1] = (int) high;
    limbs[2] = (int) (low >>> 32);
    limbs[3] = (int) low;
    int count = 0;
    if (partial > 0) {
      groups[count++] = divide(NumericDecoder.POWERS[partial]) * NumericDecoder.POWERS[4 - partial];
    }
    while ((limbs[0] | limbs[1] | limbs[2] | limbs[3]) != 0) {
      groups[count++] = divide(10_000);
    }
    return count;
  }

  /** Divides the limbs in place, and returns the remainder. */
  private int divide(int divisor) {
    long remainder = 0;
    for (int i = 0; i < limbs.length; i++) {
      long dividend = remainder << 32 | Integer.toUnsignedLong(limbs[i]);
      limbs[i] = (int) (dividend / divisor);
      remainder = dividend % divisor;
    }
    return (int) remainder;
  }

  /** The server strips groups of zeros at either end. */
  private void put(int count, int weight, int sign, int scale) {
    out.putInt(8 + 2 * count);
    out.putLong(head(count, weight, sign, scale));
    for (int i = count - 1; i >= 0; i--) {
      out.putShort(groups[i]);
    }
  }
}
