package dev.outfall.engine;

/** How much of the source a run reads. */
public enum ReadMode {
  /** Every row, as one epoch that keeps no position. */
  FULL,
  /** What lies past the pipeline's checkpoint: by a cursor, or by files not yet read. */
  INCREMENTAL,
  /** A snapshot, and then every change from the source's log. */
  CDC
}
