package dev.outfall.api.sink;

import dev.outfall.api.TableName;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;

/** An ability: telling the engine, after {@code open}, what a name means in the destination. */
public interface TableLookup extends RowCounter {
  /**
   * One table of the destination.
   *
   * @param location equal for all names of one table, and to a source's location for that table. It
   *     lets the engine refuse two tables that would land in one, and a table that is also read
   * @param fields the table's columns; empty if it does not exist yet
   */
  record Entry(String location, List<Field> fields) {}

  /** Refuses a name that the destination cannot hold with the code {@code BAD_ROW}. */
  Entry lookUp(TableName name);
}
