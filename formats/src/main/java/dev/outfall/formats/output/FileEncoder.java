package dev.outfall.formats.output;

import java.io.IOException;

/**
 * Turns rows into the bytes of one file. What it holds back is under a CRC, which is checked before
 * those bytes move on. One thread uses it at a time, and none after a failure.
 */
public interface FileEncoder {
  /** Encodes the rows, and returns the encoded CRC for their receipt. */
  int write(Slice rows) throws IOException;

  /** Returns about how large the file would be if it ended now. */
  long size();

  /** Returns about how much memory this holds. */
  long memory();

  /** Sends what is held back, and frees its memory. */
  void flush() throws IOException;

  /** Sends the rest of the file. It leaves the stream open. */
  void finish() throws IOException;
}
