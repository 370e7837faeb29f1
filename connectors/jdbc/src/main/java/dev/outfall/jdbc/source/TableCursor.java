package dev.outfall.jdbc.source;

import dev.outfall.api.source.RowWriter;
import java.util.List;
import java.util.Optional;

/** A table's rows in the order of one column. Most databases extend {@link SqlCursor}. */
public interface TableCursor {
  /**
   * How far a poll reads.
   *
   * @param upper the highest value, if any is past the stored position
   * @param rows how many are past it
   * @param hasNulls whether a first poll has met rows without a value
   */
  record Extent(Optional<String> upper, long rows, boolean hasNulls) {}

  Extent bound(Optional<CursorPosition> stored, CursorRange range);

  /**
   * Writes the rows of the poll's range that the window accepts, and on a first poll those without
   * a value before them.
   *
   * @param hashed the columns whose values tell rows apart
   */
  void read(
      CursorPoll poll, Extent extent, List<String> hashed, CursorWindow window, RowWriter out);
}
