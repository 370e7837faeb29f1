package dev.outfall.storage;

import dev.outfall.formats.output.FileEncoder;
import dev.outfall.formats.output.Slice;
import java.io.IOException;
import java.io.UncheckedIOException;

/** A staged file that is being written. One thread uses it at a time. */
public final class OpenFile {
  /** What a write added. */
  public record Written(int crc, long bytes) {}

  private final Upload upload;
  private final FileEncoder encoder;
  private long rows;
  private long reported;

  public OpenFile(Upload upload, FileEncoder encoder) {
    this.upload = upload;
    this.encoder = encoder;
  }

  public Written write(Slice slice) {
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

  public long rows() {
    return rows;
  }

  public long size() {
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
  public void finish() {
    try {
      encoder.finish();
      upload.finish();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public void close() {
    upload.close();
  }

  public FileEncoder encoder() {
    return encoder;
  }
}
