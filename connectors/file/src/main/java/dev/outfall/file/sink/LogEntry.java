package dev.outfall.file.sink;

import dev.outfall.api.VersionedBytes;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * A record as it is stored: after a version, and before a CRC.
 *
 * @param parent the id of the entry before it; empty if the record holds the folder's whole state
 */
record LogEntry(long number, String id, String parent, CommitRecord record) {
  private static final int VERSION = 1;

  boolean isWhole() {
    return parent.isEmpty();
  }

  byte[] toBytes() {
    byte[] body =
        VersionedBytes.write(
                VERSION,
                out -> {
                  out.writeInt(VERSION);
                  out.writeLong(number);
                  out.writeUTF(id);
                  out.writeUTF(parent);
                  record.writeTo(out);
                })
            .bytes();
    return ByteBuffer.allocate(body.length + Integer.BYTES)
        .put(body)
        .putInt(crc(body, body.length))
        .array();
  }

  /** Returns nothing for bytes that are damaged. */
  static Optional<LogEntry> fromBytes(byte[] stored) {
    int length = stored.length - Integer.BYTES;
    ByteBuffer bytes = ByteBuffer.wrap(stored);
    if (length < Integer.BYTES || bytes.getInt(length) != crc(stored, length)) {
      return Optional.empty();
    }
    return Optional.of(
        new VersionedBytes(bytes.getInt(0), Arrays.copyOfRange(stored, Integer.BYTES, length))
            .read(
                VERSION,
                in ->
                    new LogEntry(
                        in.readLong(), in.readUTF(), in.readUTF(), CommitRecord.readFrom(in))));
  }

  private static int crc(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }
}
