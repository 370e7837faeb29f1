package dev.outfall.api;

import java.util.List;

/**
 * What a foreign key of a source has done to a table, where its log holds only the cause.
 *
 * @param path from the table that points at the deleted rows to the one that is changed
 * @param keys those of the deleted rows
 * @param setsNull whether the last table's rows stay, with NULL in its column
 */
public record Cascade(List<Link> path, List<Long> keys, boolean setsNull) {
  /**
   * One foreign key, of one column.
   *
   * @param referenced the column that it points at, in the table before it
   */
  public record Link(TableName table, String column, String referenced) {}

  /** An ability of a sink. */
  public interface Applier {
    /** Applies it within the epoch, after all earlier rows. Its tables have been announced. */
    void cascade(Cascade cascade);
  }

  public Cascade {
    path = List.copyOf(path);
    keys = List.copyOf(keys);
  }

  /** Returns the link of the table that is changed. */
  public Link last() {
    return path.get(path.size() - 1);
  }
}
