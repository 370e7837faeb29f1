package dev.outfall.storage;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Writes a staged file on disk. */
final class DiskUpload extends Upload {
  private final FileChannel channel;
  private final Path folder;
  private final String shown;

  DiskUpload(FileChannel channel, Path folder, String shown) {
    this.channel = channel;
    this.folder = folder;
    this.shown = shown;
  }

  static void writeFully(FileChannel channel, byte[] bytes, int offset, int length)
      throws IOException {
    for (int at = offset, end = offset + length; at < end; ) {
      at +=
          channel.write(ByteBuffer.wrap(bytes, at, Math.min(end - at, DiskRange.LARGEST_TRANSFER)));
    }
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    try {
      writeFully(channel, bytes, offset, length);
    } catch (IOException e) {
      throw DiskErrors.explain(e, shown);
    }
  }

  @Override
  public void finish() {
    try (channel) {
      channel.force(true);
      DiskStorage.sync(folder);
    } catch (IOException e) {
      throw DiskErrors.explain(e, shown);
    }
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      // An upload that was not finished is never published.
    }
  }
}
