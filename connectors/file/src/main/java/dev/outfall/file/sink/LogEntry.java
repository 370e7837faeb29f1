package dev.outfall.file.sink;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.internal.Sealed;
import java.util.Optional;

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
    return Sealed.of(
        VersionedBytes.write(
            VERSION,
            out -> {
              out.writeLong(number);
              out.writeUTF(id);
              out.writeUTF(parent);
              record.writeTo(out);
            }));
  }

  /** Returns nothing for bytes that are damaged. */
  static Optional<LogEntry> fromBytes(byte[] stored) {
    return Sealed.open(stored)
        .map(
            state ->
                state.read(
                    VERSION,
                    in ->
                        new LogEntry(
                            in.readLong(), in.readUTF(), in.readUTF(), CommitRecord.readFrom(in))));
  }
}
