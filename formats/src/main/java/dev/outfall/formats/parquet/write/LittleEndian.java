package dev.outfall.formats.parquet.write;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Views of byte arrays in Parquet's order. */
final class LittleEndian {
  static final VarHandle CHAR = view(char[].class);
  static final VarHandle INT = view(int[].class);
  static final VarHandle LONG = view(long[].class);

  private LittleEndian() {}

  /** Returns the lowest bytes of a value. */
  static byte[] bytes(long value, int width) {
    byte[] bytes = new byte[Long.BYTES];
    LONG.set(bytes, 0, value);
    return Arrays.copyOf(bytes, width);
  }

  private static VarHandle view(Class<?> arrayType) {
    return MethodHandles.byteArrayViewVarHandle(arrayType, ByteOrder.LITTLE_ENDIAN);
  }
}
