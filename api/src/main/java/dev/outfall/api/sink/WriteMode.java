package dev.outfall.api.sink;

import java.util.Locale;

/** What a write does to the rows that are already there. */
public enum WriteMode {
  /** Keeps every accepted row. With change capture, it is the history of changes. */
  APPEND,
  /** A fresh snapshot of the resource, which readers see whole or not at all. */
  REPLACE,
  /** The current row per key, with rivals settled by the {@link VersionRule}. */
  UPSERT,
  /** Inserts, updates and deletes in order. */
  MERGE,
  /** Removes rows by key. */
  DELETE;

  public boolean needsKey() {
    return this != APPEND && this != REPLACE;
  }

  /** Whether the result depends on the order of a key's rows. */
  public boolean laterRowWins() {
    return needsKey() && this != DELETE;
  }

  /** Returns the word that users write. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
