package dev.outfall.storage;

import dev.outfall.api.OutfallException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;

/** A temporary file that ends with the process. One thread appends, and then any may read. */
public final class ScratchFile implements AutoCloseable {
  private static final String FOLDER = System.getProperty("java.io.tmpdir");

  private final FileChannel channel;
  private long size;

  public ScratchFile() {
    try {
      channel =
          FileChannel.open(
              Files.createTempFile("outfall-", ".tmp"),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE);
    } catch (IOException e) {
      throw explain(e);
    }
  }

  public void append(byte[] bytes, int offset, int length) {
    try {
      DiskUpload.writeFully(channel, bytes, offset, length);
      size += length;
    } catch (IOException e) {
      throw explain(e);
    }
  }

  public long size() {
    return size;
  }

  /** Reads some of the bytes. Closing the stream leaves the file open. */
  public InputStream read(long offset, long length) {
    return new java.io.FilterInputStream(new DiskRange(channel, FOLDER, offset, length)) {
      @Override
      public void close() {
        // The channel is this file's.
      }
    };
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      // Its bytes are of no more use.
    }
  }

  private static OutfallException explain(IOException e) {
    return DiskErrors.explain(e, "the temporary folder " + FOLDER)
        .hint("Make room there, or name another: OUTFALL_JAVA_OPTS=-Djava.io.tmpdir=FOLDER.");
  }
}
