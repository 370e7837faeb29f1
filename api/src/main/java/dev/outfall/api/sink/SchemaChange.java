package dev.outfall.api.sink;

import dev.outfall.api.Column;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** A change at the source that a destination can follow without losing a value. */
public sealed interface SchemaChange {
  /** A new column. Earlier rows may have no value for it, so it must take NULL. */
  record Added(Field field) implements SchemaChange {}

  /** What all earlier rows hold in a column that was just added, as {@link Column#value} has it. */
  record Filled(Field field, @Nullable Object value) implements SchemaChange {}

  /** A column whose new type holds every value of its old one. */
  record Widened(Field field) implements SchemaChange {}

  /** A column that may be NULL from now on, or that was dropped and so stays without values. */
  record Relaxed(String column) implements SchemaChange {}

  /**
   * A column that has another name. It comes before the epoch's rows of its table. See {@link
   * Capabilities.Feature#REDEFINES}.
   */
  record Renamed(String from, String to) implements SchemaChange {}

  /** A column of any other type, in a table that is being replaced. Its values need not stay. */
  record Retyped(Field field) implements SchemaChange {}

  /**
   * A table that is being replaced had this key, and takes that of its resource. It comes with each
   * fresh copy.
   */
  record Rekeyed(List<String> from) implements SchemaChange {}
}
