package dev.outfall.jdbc.sink;

import dev.outfall.api.sink.Preview;
import dev.outfall.jdbc.Sql;
import org.apache.arrow.vector.types.pojo.Field;

/** A column of the destination. */
public interface SinkColumn {
  String name();

  boolean nullable();

  /** Whether the database computes it, so that it is never written. */
  boolean generated();

  /** Whether an UPDATE that leaves it out sets it to the time. */
  default boolean stampsUpdates() {
    return false;
  }

  /** Returns the field that the engine converts values to. */
  Field described();

  /** Returns what {@code plan} shows for a field that is stored here. */
  Preview.Form form(Field field);

  default String sql() {
    return Sql.quote(name());
  }
}
