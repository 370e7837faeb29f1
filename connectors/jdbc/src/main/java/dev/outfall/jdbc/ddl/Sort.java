package dev.outfall.jdbc.ddl;

import dev.outfall.api.ColumnType;

/** What a value can be compared and combined with, in the same way in every dialect. */
public enum Sort {
  BOOLEAN,
  INTEGER,
  DECIMAL,
  FLOAT,
  TEXT,
  /** An enum's label, a UUID or JSON: it is written as text, and can be tested for equality. */
  LABEL,
  UUID,
  JSON,
  BYTES,
  DATE,
  TIME,
  TIMESTAMP,
  INSTANT,
  /** These can be tested for NULL, and no more. The first takes a number as its default. */
  NUMBER_AS_TEXT,
  OTHER;

  public static Sort of(ColumnType type) {
    return switch (type) {
      case INT16, INT32, INT64 -> INTEGER;
      case DECIMAL, NUMBER -> DECIMAL;
      case FLOAT32, FLOAT64 -> FLOAT;
      case BINARY -> BYTES;
      default -> valueOf(type.name());
    };
  }

  public boolean isNumber() {
    return this == INTEGER || this == DECIMAL || this == FLOAT;
  }

  boolean hasEquality() {
    return this != JSON && this != NUMBER_AS_TEXT && this != OTHER;
  }

  boolean hasOrder() {
    return isNumber() || this == DATE || this == TIME || this == TIMESTAMP || this == INSTANT;
  }
}
