package dev.outfall.file.poll;

import dev.outfall.file.io.ReadErrors;
import dev.outfall.file.read.DataFile;

/**
 * A file with rows that a poll delivers. Rows count from the start of the part that is read.
 *
 * @param planned its progress before the first of them
 * @param done how many of its first rows an earlier poll delivered
 * @param end the row before which to stop, if a destination catches up with one that stopped there
 * @param mustRest whether it is read only as long as nothing writes to it
 */
record NewFile(
    DataFile file, FileProgress planned, long done, long end, Change change, boolean mustRest) {

  /** What has become of the rows that were read under its name, as the refusal of an append. */
  record Change(String problem, String hint) {
    static final Change NONE = new Change("", "");
    static final Change REWRITTEN =
        new Change(
            "has changed since it was read, and appending it would double rows",
            "Put it back as it was or move it away, or read it again with --write upsert and --key. If it is a log that was rotated, keep the old file beside it, with a number after its name, as in app.log.1.");
    static final Change LAST_LINE_GREW =
        new Change(
            "had a last line that was read without a line break, and has since become longer",
            "Its row is cut short at the destination. Set the option last-line=wait.");

    static Change repeats(String other) {
      return new Change(
          "may repeat rows of " + other + ", as after a backup",
          "If so, remove the backup, and read an edited file again with --write upsert and --key. If it is a rotated log whose rows are all new, set the option rotation=trust.");
    }
  }

  String path() {
    return file.path();
  }

  boolean isMoving() {
    return mustRest && file.bytes().hasChanged();
  }

  void requireStill() {
    if (isMoving()) {
      throw ReadErrors.moved(path());
    }
  }
}
