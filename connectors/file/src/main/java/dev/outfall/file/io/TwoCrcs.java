package dev.outfall.file.io;

import java.io.IOException;
import java.io.InputStream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/** A checksum of 64 bits, from the two CRCs that the processor computes by itself. */
public final class TwoCrcs {
  private final CRC32 high = new CRC32();
  private final CRC32C low = new CRC32C();

  public void update(byte[] bytes, int offset, int length) {
    high.update(bytes, offset, length);
    low.update(bytes, offset, length);
  }

  /** Takes all that a stream has left. */
  void update(InputStream in) throws IOException {
    byte[] block = new byte[64 << 10];
    for (int count = in.read(block); count >= 0; count = in.read(block)) {
      update(block, 0, count);
    }
  }

  public long value() {
    return join(high, low);
  }

  static long join(CRC32 high, CRC32C low) {
    return (high.getValue() << Integer.SIZE) | low.getValue();
  }
}
