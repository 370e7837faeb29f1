package dev.outfall.postgres.copy;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Special;

/**
 * Reads a binary numeric into a DECIMAL. It is four 16-bit words (the count of groups, the first
 * group's power of 10,000, the sign, the scale) and then groups of four decimal digits.
 */
final class NumericDecoder {
  static final int NEGATIVE = 0x4000;
  static final int NAN = 0xc000;
  static final int INFINITY = 0xd000;
  static final int NEGATIVE_INFINITY = 0xf000;
  static final int[] POWERS = {1, 10, 100, 1_000, 10_000};

  private NumericDecoder() {}

  static void decode(byte[] bytes, int at, int scale, ColumnBuilder out) {
    int count = word(bytes, at);
    int weight = (short) word(bytes, at + 2);
    int sign = word(bytes, at + 4);
    if (sign == NAN) {
      out.putSpecial(Special.NAN);
      return;
    }
    // Only a foreign table can hold what its type forbids.
    if (sign > NAN
        || word(bytes, at + 6) > scale
        || (count > 0 && 4 * weight + scale >= ColumnType.MAX_PRECISION)) {
      throw new OutfallException(
          ErrorCode.BAD_ROW, "column \"" + out.field().getName() + "\" exceeds its declared type");
    }
    int whole = weight + 1 + (scale >> 2);
    int partial = scale & 3;
    if (whole < 0 || whole > 3) {
      decodeWide(bytes, at, whole, partial, out);
      return;
    }
    // Up to fifteen digits, which is nearly always.
    long value = 0;
    for (int i = 0; i < whole; i++) {
      value = value * 10_000 + (i < count ? word(bytes, at + 8 + 2 * i) : 0);
    }
    int last = whole < count ? word(bytes, at + 8 + 2 * whole) : 0;
    value = value * POWERS[partial] + last * POWERS[partial] / 10_000;
    out.putLong(sign == NEGATIVE ? -value : value);
  }

  private static void decodeWide(byte[] bytes, int at, int whole, int partial, ColumnBuilder out) {
    int count = word(bytes, at);
    long high = 0;
    long low = 0;
    for (int i = Math.min(0, whole); i <= whole; i++) {
      int group = i >= 0 && i < count ? word(bytes, at + 8 + 2 * i) : 0;
      int factor = 10_000;
      if (i == whole) {
        factor = POWERS[partial];
        group /= POWERS[4 - partial];
      }
      long product = low * factor;
      // An unsigned 128-bit multiply and add.
      high = high * factor + Math.multiplyHigh(low, factor) + ((low >> 63) & factor);
      low = product + group;
      high += ((product & ~low) >>> 63);
    }
    if (word(bytes, at + 4) == NEGATIVE) {
      out.putDecimal(low == 0 ? -high : ~high, -low);
    } else {
      out.putDecimal(high, low);
    }
  }

  private static int word(byte[] bytes, int at) {
    return (bytes[at] & 0xff) << 8 | (bytes[at + 1] & 0xff);
  }
}
