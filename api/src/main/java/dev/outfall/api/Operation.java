package dev.outfall.api;

/** What happened to a row at the source. */
public enum Operation {
  SNAPSHOT,
  INSERT,
  UPDATE,
  DELETE,
  /** Every earlier row of the resource is gone. The row's values are null. */
  TRUNCATE
}
