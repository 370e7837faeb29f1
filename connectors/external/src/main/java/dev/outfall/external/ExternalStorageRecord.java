package dev.outfall.external;

import static java.util.Objects.requireNonNull;

import dev.outfall.async.Entry;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The bytes of one key and its value. The arrays are not copied, and must not be changed. */
public final class ExternalStorageRecord {
  private final byte[] key;
  private final byte[] value;

  /** Throws {@link UnsupportedOperationException} for a null value, which would be a delete. */
  public ExternalStorageRecord(byte[] key, byte @Nullable [] value) {
    if (value == null) {
      throw new UnsupportedOperationException(
          "An external store takes no deletes, and so no null value");
    }
    this.key = requireNonNull(key, "key");
    this.value = value;
  }

  public byte[] getKey() {
    return key;
  }

  public byte[] getValue() {
    return value;
  }

  /** Returns the key and the value as one entry, which begins with the key's length. */
  Entry pack() {
    return new Entry(
        null,
        ByteBuffer.allocate(Integer.BYTES + key.length + value.length)
            .putInt(key.length)
            .put(key)
            .put(value)
            .array());
  }

  static ExternalStorageRecord unpack(Entry entry) {
    byte[] data = entry.data();
    int end = Integer.BYTES + ByteBuffer.wrap(data).getInt();
    return new ExternalStorageRecord(
        Arrays.copyOfRange(data, Integer.BYTES, end), Arrays.copyOfRange(data, end, data.length));
  }
}
