package dev.outfall.mysql.decode;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.outfall.mysql.client.Packet;
import java.util.stream.LongStream;

/** Reads a DECIMAL as it is stored: each nine digits in four bytes, and fewer at either end. */
final class PackedDecimal {
  private static final int GROUP = 9;
  private static final int[] BYTES = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};
  private static final long[] POWERS =
      LongStream.iterate(1, n -> 10 * n).limit(GROUP + 1).toArray();
  // A sign, a zero, a point, and the most digits that either server allows.
  private static final int LONGEST = 3 + 81;

  /** Holds the last value's text, from {@link #start} up to {@link #end}. */
  final byte[] text = new byte[LONGEST];

  int start;
  int end;

  static int width(int precision, int scale) {
    int whole = precision - scale;
    return 4 * (whole / GROUP + scale / GROUP) + BYTES[whole % GROUP] + BYTES[scale % GROUP];
  }

  /** Returns the digits of a value of up to 18 as one number. */
  static long unscaled(Packet in, int precision, int scale) {
    int first = in.at;
    boolean negative = in.bytes[first] >= 0;
    long value = 0;
    for (int left = precision - scale; left > 0; ) {
      int digits = left > GROUP ? left - GROUP : left;
      value = value * POWERS[digits] + group(in, digits, first, negative);
      left -= digits;
    }
    for (int left = scale; left > 0; left -= GROUP) {
      int digits = Math.min(left, GROUP);
      value = value * POWERS[digits] + group(in, digits, first, negative);
    }
    return negative ? -value : value;
  }

  void read(Packet in, int precision, int scale) {
    int first = in.at;
    // The first bit is set unless it is negative, and then all bits are turned over.
    boolean negative = in.bytes[first] >= 0;
    int whole = precision - scale;
    end = 1;
    text[end++] = '0';
    for (int left = whole; left > 0; left -= (left - 1) % GROUP + 1) {
      append(in, (left - 1) % GROUP + 1, first, negative);
    }
    start = 1;
    while (start < end - 1 && text[start] == '0') {
      start++;
    }
    if (scale > 0) {
      text[end++] = '.';
    }
    for (int left = scale; left > 0; left -= GROUP) {
      append(in, Math.min(left, GROUP), first, negative);
    }
    if (negative) {
      text[--start] = '-';
    }
  }

  @Override
  public String toString() {
    return new String(text, start, end - start, US_ASCII);
  }

  private static long group(Packet in, int digits, int first, boolean negative) {
    int bits = Byte.SIZE * BYTES[digits];
    long sign = in.at == first ? 1L << (bits - 1) : 0;
    return in.bigEndian(BYTES[digits]) ^ sign ^ (negative ? (1L << bits) - 1 : 0);
  }

  private void append(Packet in, int digits, int first, boolean negative) {
    long value = group(in, digits, first, negative);
    for (int i = digits - 1; i >= 0; i--, value /= 10) {
      text[end + i] = (byte) ('0' + value % 10);
    }
    end += digits;
  }
}
