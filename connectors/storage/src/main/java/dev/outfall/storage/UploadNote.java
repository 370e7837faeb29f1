package dev.outfall.storage;

import dev.outfall.api.VersionedBytes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What any process needs to complete or abort a multipart upload.
 *
 * @param mark is in the finished object's metadata, and so tells it from any other at its key
 * @param parts each part's ETag; empty until the upload is finished
 */
record UploadNote(String key, String id, String mark, List<String> parts) {
  private static final int VERSION = 1;

  static UploadNote of(byte[] stored) {
    if (stored.length == 0) {
      throw VersionedBytes.damaged(null);
    }
    return new VersionedBytes(stored[0], Arrays.copyOfRange(stored, 1, stored.length))
        .read(
            VERSION,
            in -> {
              List<String> parts = new ArrayList<>();
              for (int left = in.readInt(); left > 0; left--) {
                parts.add(in.readUTF());
              }
              return new UploadNote(in.readUTF(), in.readUTF(), in.readUTF(), parts);
            });
  }

  UploadNote finishedWith(List<String> tags) {
    return new UploadNote(key, id, mark, tags);
  }

  byte[] toBytes() {
    return VersionedBytes.write(
            VERSION,
            out -> {
              out.writeByte(VERSION);
              out.writeInt(parts.size());
              for (String part : parts) {
                out.writeUTF(part);
              }
              out.writeUTF(key);
              out.writeUTF(id);
              out.writeUTF(mark);
            })
        .bytes();
  }
}
