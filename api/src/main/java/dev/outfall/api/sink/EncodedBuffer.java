package dev.outfall.api.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Column;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * Holds encoded bytes between a serializer and a transport, and proves that they stay the same. The
 * serializer calls {@link #endRow} as it goes and {@link #seal} when it is done, which takes the
 * CRC; {@link #sendTo} takes it again, and sends only bytes that match. Numbers are big-endian.
 */
public final class EncodedBuffer {
  private static final VarHandle SHORT = view(short[].class);
  private static final VarHandle INT = view(int[].class);
  private static final VarHandle LONG = view(long[].class);
  // Large enough to make the CRC's set-up negligible, small enough to still be in the L1 cache.
  private static final int CRC_STRIDE = 16 << 10;
  private static final int MAX_BYTES = Integer.MAX_VALUE - 16;

  private final CRC32C crc = new CRC32C();
  private byte[] bytes = new byte[256];
  private int size;
  private int sealed;

  /** Where the bytes go; {@code outputStream::write} is one. */
  @FunctionalInterface
  public interface Transport<E extends Exception> {
    void send(byte[] bytes, int offset, int length) throws E;
  }

  public int size() {
    return size;
  }

  /** Returns the backing array, which changes as the buffer grows. */
  public byte[] array() {
    return bytes;
  }

  /** Adds room for the caller to fill, and returns where it begins in {@link #array()}. */
  public int claim(int length) {
    int at = size;
    if (length > bytes.length - at) {
      grow((long) at + length);
    }
    size = at + length;
    return at;
  }

  public void putByte(int value) {
    int at = claim(1);
    bytes[at] = (byte) value;
  }

  public void putShort(int value) {
    int at = claim(2);
    SHORT.set(bytes, at, (short) value);
  }

  public void putInt(int value) {
    int at = claim(4);
    INT.set(bytes, at, value);
  }

  public void putLong(long value) {
    int at = claim(8);
    LONG.set(bytes, at, value);
  }

  public void put(byte[] source, int offset, int length) {
    int at = claim(length);
    System.arraycopy(source, offset, bytes, at, length);
  }

  /** Appends text as UTF-8. */
  public void put(String text) {
    byte[] encoded = text.getBytes(UTF_8);
    put(encoded, 0, encoded.length);
  }

  /** Appends the bytes of one value; see {@link Column#copyTo}. */
  public void put(Column column, int row) {
    int at = claim(column.length(row));
    column.copyTo(row, bytes, at);
  }

  /** Takes back what lies beyond a size, which is no less than at the last {@link #endRow}. */
  public void cutTo(int shorter) {
    if (shorter < sealed || shorter > size) {
      throw new IllegalArgumentException("Only bytes that are not yet sealed can be taken back");
    }
    size = shorter;
  }

  /** Says that the bytes so far are final, so that their CRC is taken while they are fresh. */
  public void endRow() {
    if (size - sealed >= CRC_STRIDE) {
      seal();
    }
  }

  /** Takes the CRC of all bytes so far. */
  public void seal() {
    crc.update(bytes, sealed, size - sealed);
    sealed = size;
  }

  /** Returns the CRC of the sealed bytes, for the receipt of a sink that sends them later. */
  public int crc() {
    return (int) crc.getValue();
  }

  /**
   * Checks the bytes against their CRC and sends them.
   *
   * @return the CRC, for {@link Receipt#withEncodedCrc}
   */
  public <E extends Exception> int sendTo(Transport<E> transport) throws E {
    CRC32C now = new CRC32C();
    now.update(bytes, 0, size);
    if (sealed != size || now.getValue() != crc.getValue()) {
      throw new OutfallException(
              ErrorCode.INTEGRITY, "the bytes of a batch changed after they were encoded")
          .hint("They were not sent. Suspect the sink's code, or this machine's memory.");
    }
    transport.send(bytes, 0, size);
    return (int) now.getValue();
  }

  /** Empties the buffer and keeps its memory. */
  public void clear() {
    size = 0;
    sealed = 0;
    crc.reset();
  }

  private void grow(long needed) {
    if (needed > MAX_BYTES) {
      throw new OutfallException(ErrorCode.UNSUPPORTED, "a batch takes more than 2 GiB to encode")
          .hint("Lower --batch-bytes.");
    }
    long capacity = Math.max(needed + (needed >> 4), 2L * bytes.length);
    bytes = Arrays.copyOf(bytes, (int) Math.min(capacity, MAX_BYTES));
  }

  private static VarHandle view(Class<?> arrayType) {
    return MethodHandles.byteArrayViewVarHandle(arrayType, ByteOrder.BIG_ENDIAN);
  }
}
