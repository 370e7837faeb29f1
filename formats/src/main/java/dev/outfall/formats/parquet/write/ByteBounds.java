package dev.outfall.formats.parquet.write;

import dev.outfall.api.ColumnType;
import java.util.Arrays;
import org.apache.parquet.format.Statistics;
import org.jspecify.annotations.Nullable;

/** The least and the greatest of some strings of bytes. Long ones are cut, and stay bounds. */
final class ByteBounds {
  private static final int LONGEST = 64;

  private final ColumnType type;
  // Turns the first byte into its rank: signed in a decimal, else not.
  private final int sign;
  private byte @Nullable [] least;
  private byte @Nullable [] greatest;

  ByteBounds(ColumnType type) {
    this.type = type;
    sign = type == ColumnType.DECIMAL ? 0x80 : 0;
  }

  void include(byte[] bytes, int from, int to) {
    // One byte more than is stored shows that the value was longer.
    int end = Math.min(to, from + LONGEST + 1);
    if (least == null || compare(bytes, from, end, least) < 0) {
      least = Arrays.copyOfRange(bytes, from, end);
    }
    if (greatest == null || compare(bytes, from, end, greatest) > 0) {
      greatest = Arrays.copyOfRange(bytes, from, end);
    }
  }

  /** Sets the bounds, where there are both, and starts afresh. */
  void take(Statistics statistics) {
    // A piece of JSON is no value of its type, and nobody filters on its order.
    if (least != null && greatest != null && type != ColumnType.JSON) {
      byte[] upper = greatest.length > LONGEST ? above(cut(greatest)) : greatest;
      if (upper != null) {
        statistics.setMin_value(cut(least)).setIs_min_value_exact(least.length <= LONGEST);
        statistics.setMax_value(upper).setIs_max_value_exact(greatest.length <= LONGEST);
      }
    }
    least = null;
    greatest = null;
  }

  private int compare(byte[] bytes, int from, int to, byte[] bound) {
    if (from < to && bound.length > 0 && bytes[from] != bound[0]) {
      return ((bytes[from] & 0xFF) ^ sign) - ((bound[0] & 0xFF) ^ sign);
    }
    return Arrays.compareUnsigned(bytes, from, to, bound, 0, bound.length);
  }

  private byte[] cut(byte[] value) {
    int length = Math.min(value.length, LONGEST);
    while (type != ColumnType.BINARY && length < value.length && (value[length] & 0xC0) == 0x80) {
      length--;
    }
    return Arrays.copyOf(value, length);
  }

  /** Returns a value above all that begin with the prefix, if there is one. */
  private byte @Nullable [] above(byte[] prefix) {
    for (int at = prefix.length - 1; at >= 0; at--) {
      int last = prefix[at] & 0xFF;
      // In UTF-8, only ASCII and the last byte of a character can grow and stay valid.
      boolean endsCharacter = at + 1 == prefix.length || (prefix[at + 1] & 0xC0) != 0x80;
      if (type == ColumnType.BINARY ? last < 0xFF : endsCharacter && last != 0x7F && last < 0xBF) {
        byte[] bound = Arrays.copyOf(prefix, at + 1);
        bound[at]++;
        return bound;
      }
    }
    return null;
  }
}
