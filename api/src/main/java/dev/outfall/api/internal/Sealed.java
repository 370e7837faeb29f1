package dev.outfall.api.internal;

import dev.outfall.api.VersionedBytes;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.zip.CRC32C;

/** State in the form that shows damage: its version, its bytes, and a CRC32C of both. */
public final class Sealed {
  private Sealed() {}

  public static byte[] of(VersionedBytes state) {
    byte[] body = state.bytes();
    ByteBuffer sealed =
        ByteBuffer.allocate(body.length + 2 * Integer.BYTES).putInt(state.version()).put(body);
    return sealed.putInt(crc(sealed.array(), sealed.position())).array();
  }

  /** Returns nothing for bytes that are damaged. */
  public static Optional<VersionedBytes> open(byte[] sealed) {
    int end = sealed.length - Integer.BYTES;
    ByteBuffer bytes = ByteBuffer.wrap(sealed);
    return end < Integer.BYTES || bytes.getInt(end) != crc(sealed, end)
        ? Optional.empty()
        : Optional.of(
            new VersionedBytes(bytes.getInt(0), Arrays.copyOfRange(sealed, Integer.BYTES, end)));
  }

  private static int crc(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }
}
