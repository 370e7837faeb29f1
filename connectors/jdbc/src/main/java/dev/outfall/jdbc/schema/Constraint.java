package dev.outfall.jdbc.schema;

import java.util.List;
import java.util.Set;

/** A key, an index or a check. */
public sealed interface Constraint {
  Source source();

  /**
   * A constraint in its own dialect.
   *
   * @param name empty if it has none
   * @param text as its catalog shows it
   * @param statement adds it to its table; empty if that table's definition has it
   * @param plain whether the rest of its record says all that the text does
   */
  record Source(String name, String text, String statement, boolean plain) {}

  /** An index, or a key with one. An item that is no column has an empty name. */
  record Index(Source source, Kind kind, List<String> columns, Set<String> descending)
      implements Constraint {
    public enum Kind {
      PRIMARY,
      UNIQUE,
      PLAIN
    }
  }

  /**
   * A foreign key.
   *
   * @param parent the parts of its name
   * @param parentColumns empty for its primary key
   * @param actions such as {@code ON DELETE CASCADE}
   */
  record Reference(
      Source source,
      List<String> columns,
      List<String> parent,
      List<String> parentColumns,
      List<String> actions,
      boolean deferred)
      implements Constraint {}

  record Check(Source source, String condition) implements Constraint {}
}
