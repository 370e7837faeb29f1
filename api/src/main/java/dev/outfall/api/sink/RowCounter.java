package dev.outfall.api.sink;

import dev.outfall.api.TableName;
import java.util.OptionalLong;

/** An ability: counting a table's rows, by which the engine notices one that has been emptied. */
public interface RowCounter {
  /**
   * Counts a table's rows between two epochs, if that is cheap. It may stop at the most. It may
   * count too many, but never too few. A table that does not exist has none.
   */
  default OptionalLong countRows(TableName name, long most) {
    return OptionalLong.empty();
  }
}
