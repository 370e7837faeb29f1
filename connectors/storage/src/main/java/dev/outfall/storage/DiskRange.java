package dev.outfall.storage;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Some of a file's bytes. */
final class DiskRange extends InputStream {
  // The JDK keeps, per thread, a native buffer as large as the largest transfer.
  static final int LARGEST_TRANSFER = 256 << 10;

  private final FileChannel channel;
  private final String path;
  private long position;
  private long left;

  DiskRange(FileChannel channel, String path, long offset, long length) {
    this.channel = channel;
    this.path = path;
    position = offset;
    left = length;
  }

  @Override
  public int read() {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
  }

  @Override
  public int read(byte[] target, int offset, int length) {
    if (left == 0) {
      return length == 0 ? 0 : -1;
    }
    try {
      int wanted = (int) Math.min(left, Math.min(length, LARGEST_TRANSFER));
      int count = channel.read(ByteBuffer.wrap(target, offset, wanted), position);
      position += Math.max(count, 0);
      left -= Math.max(count, 0);
      return count;
    } catch (IOException e) {
      throw DiskErrors.explain(e, path);
    }
  }

  /** GZIPInputStream looks for another member only where bytes are said to be waiting. */
  @Override
  public int available() throws IOException {
    return (int) Math.max(0, Math.min(Math.min(left, channel.size() - position), LARGEST_TRANSFER));
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
