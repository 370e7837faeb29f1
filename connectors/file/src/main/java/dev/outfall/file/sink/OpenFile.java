package dev.outfall.file.sink;

import dev.outfall.formats.output.FileEncoder;
import dev.outfall.formats.output.Slice;
import dev.outfall.storage.Upload;
import java.io.IOException;
import java.io.UncheckedIOException;

/** A staged file that is being written. One thread uses it at a time. */
final class OpenFile {
  /** What a write added. */
  record Written(int crc, long bytes) {}

  private final Upload upload;
  private final FileEncoder encoder;
  private long rows;
  private long reported;

  OpenFile(Upload upload, FileEncoder encoder) {
    this.upload = upload;
    this.encoder = encoder;
  }

  Written write(Slice slice) {
    try {

      int crc = encoder.write(slice);
      rows += slice.size();
      // The size falls whenever what was held back is compressed.
      long added = Math.max(0, encoder.size() - reported);
      reported += added;
      return new Written(crc, added);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  long rows() {
    return rows;
  }

  long size() {
    return encoder.size();
  }

  long memory() {
    return encoder.memory();
  }

  void flush() {
    try {
      encoder.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes the file whole and durable. */
  void finish() {
    try {
      encoder.finish();
      upload.finish();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void close() {
    upload.close();
  }
}
