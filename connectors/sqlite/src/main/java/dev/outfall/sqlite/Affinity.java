package dev.outfall.sqlite;

import java.util.stream.Stream;

/** What SQLite converts a value to as it stores it, which follows from the declared type. */
enum Affinity {
  /** Also that of integer columns, which store values in the same way. */
  NUMERIC,
  REAL,
  TEXT,
  NONE;

  static Affinity of(String declared) {
    String type = Database.fold(declared);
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

  boolean convertsToNumbers() {
    return this == NUMERIC || this == REAL;
  }
}
