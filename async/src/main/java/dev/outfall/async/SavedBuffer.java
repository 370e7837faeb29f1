package dev.outfall.async;

import dev.outfall.api.VersionedBytes;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;

/** The stored form of entries that are not yet acknowledged. */
final class SavedBuffer {
  private static final int VERSION = 1;
  private static final int NO_KEY = -1;

  /** Entries for one target, in their order. */
  record Piece(String target, List<Entry> entries) {}

  private SavedBuffer() {}

  static VersionedBytes write(List<Piece> pieces) {
    return VersionedBytes.write(
        VERSION,
        plain -> {
          CRC32C crc = new CRC32C();
          DataOutputStream out =
              new DataOutputStream(new BufferedOutputStream(new CheckedOutputStream(plain, crc)));
          out.writeInt(pieces.size());
          for (Piece piece : pieces) {
            out.writeUTF(piece.target);
            out.writeInt(piece.entries.size());
            for (Entry entry : piece.entries) {
              // As chars, which keep any string whole, whatever its length.
              String key = entry.key();
              out.writeInt(key == null ? NO_KEY : 2 * key.length());
              out.writeChars(key == null ? "" : key);
              out.writeInt(entry.data().length);
              out.write(entry.data());
            }
          }
          out.flush();
          plain.writeInt((int) crc.getValue());
        });
  }

  static List<Piece> read(VersionedBytes saved) {
    return saved.read(
        VERSION,
        plain -> {
          CRC32C crc = new CRC32C();
          DataInputStream in = new DataInputStream(new CheckedInputStream(plain, crc));
          List<Piece> pieces = new ArrayList<>();
          for (int left = in.readInt(); left > 0; left--) {
            Piece piece = new Piece(in.readUTF(), new ArrayList<>());
            for (int entries = in.readInt(); entries > 0; entries--) {
              int keyBytes = in.readInt();
              String key =
                  keyBytes == NO_KEY
                      ? null
                      : ByteBuffer.wrap(in.readNBytes(keyBytes)).asCharBuffer().toString();
              piece.entries.add(new Entry(key, in.readNBytes(in.readInt())));
            }
            pieces.add(piece);
          }
          if (plain.readInt() != (int) crc.getValue()) {
            throw new IOException("the checksum differs");
          }
          return pieces;
        });
  }
}
