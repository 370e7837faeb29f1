package dev.outfall.file;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;

/**
 * A file with rows that a poll delivers.
 *
 * @param done how many of its first rows an earlier poll delivered
 * @param changed whether other content was read under its name
 * @param end the row before which to stop, if a destination catches up with one that stopped there
 */
record NewFile(DataFile file, long hash, long done, boolean changed, long end) {
  String path() {
    return file.path();
  }

  boolean isMoving() {
    return file.bytes().hasChanged();
  }

  /** The run tries again from its checkpoint, and then waits for the file. */
  void requireStill() {
    if (isMoving()) {
      throw new OutfallException(ErrorCode.UNAVAILABLE, path() + " changed while it was being read")
          .hint("Raise the option settle-time, or move files in only once they are whole.");
    }
  }
}
