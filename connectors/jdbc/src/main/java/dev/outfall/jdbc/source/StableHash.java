package dev.outfall.jdbc.source;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/** Hashes the rows of a {@link CursorWindow}. Checkpoints hold the results, so it never changes. */
public final class StableHash {
  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private StableHash() {}

  public static long add(long before, byte[] bytes) {
    return add(before, bytes, 0, bytes.length);
  }

  public static long add(long before, byte[] bytes, int from, int length) {
    long hash = add(before, length);
    int at = from;
    for (; at <= from + length - Long.BYTES; at += Long.BYTES) {
      hash = add(hash, (long) WORD.get(bytes, at));
    }
    long rest = 0;
    for (; at < from + length; at++) {
      rest = (rest << 8) | (bytes[at] & 0xff);
    }
    return add(hash, rest);
  }

  /** The mix of SplitMix64, in which each bit of the input reaches each bit of the output. */
  public static long add(long hash, long word) {
    long mixed = (hash ^ word) + 0x9e3779b97f4a7c15L;
    mixed = (mixed ^ (mixed >>> 30)) * 0xbf58476d1ce4e5b9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94d049bb133111ebL;
    return mixed ^ (mixed >>> 31);
  }
}
