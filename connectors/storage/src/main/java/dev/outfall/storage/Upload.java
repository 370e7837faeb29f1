package dev.outfall.storage;

import java.io.OutputStream;

/**
 * The bytes of a staged file. It does not buffer small writes, and one thread uses it at a time.
 */
public abstract class Upload extends OutputStream {
  protected Upload() {}

  @Override
  public abstract void write(byte[] bytes, int offset, int length);

  @Override
  public final void write(int value) {
    write(new byte[] {(byte) value}, 0, 1);
  }

  /** Makes the bytes durable, so that the file can be published, and closes this. */
  public abstract void finish();

  /** Frees what this holds. What was staged stays until it is discarded. */
  @Override
  public abstract void close();
}
