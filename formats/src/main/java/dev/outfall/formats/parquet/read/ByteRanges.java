package dev.outfall.formats.parquet.read;

/** A file that is read in slices, by any thread. */
public interface ByteRanges {
  long size();

  /** Fills part of an array from an offset in the file. */
  void read(long offset, byte[] target, int at, int length);
}
