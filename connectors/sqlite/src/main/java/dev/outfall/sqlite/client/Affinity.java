package dev.outfall.sqlite.client;

import dev.outfall.jdbc.Sql;
import java.util.stream.Stream;

/** What SQLite converts a value to as it stores it, which follows from the declared type. */
public enum Affinity {
  /** Also that of integer columns, which store values in the same way. */
  NUMERIC,
  REAL,
  TEXT,
  NONE;

  public static Affinity of(String declared) {
    String type = Sql.fold(declared);
    if (type.contains("int")) {
      return NUMERIC;
    }
    if (Stream.of("char", "clob", "text").anyMatch(type::contains)) {
      return TEXT;
    }
    if (type.isEmpty() || type.contains("blob")) {
      return NONE;
    }
    return Stream.of("real", "floa", "doub").anyMatch(type::contains) ? REAL : NUMERIC;
  }

  public boolean convertsToNumbers() {
    return this == NUMERIC || this == REAL;
  }
}
