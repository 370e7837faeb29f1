package dev.outfall.jdbc.source;

import dev.outfall.api.Option;
import dev.outfall.api.Options;
import java.time.Duration;

/**
 * How late a row may commit, with a cursor below rows that were already read, and still arrive.
 * Rows stay in the {@link CursorWindow} until either limit has passed.
 */
public record Lateness(Duration time, int rows) {
  public static final Option<Duration> TIME =
      Option.duration("late-time", "For how long an incremental read looks behind its cursor.")
          .withDefault("5m");
  public static final Option<Integer> ROWS =
      Option.integer("late-rows", "How many rows it looks behind at most.", 1, 1_000_000)
          .withDefault("10000");

  /** Refuses its options for a read that has no cursor. */
  public static void refuseInert(Options options) {
    options.refuseInert(TIME, "the read is not incremental");
    options.refuseInert(ROWS, "the read is not incremental");
  }

  public static Lateness of(Options options) {
    return new Lateness(options.get(TIME), options.get(ROWS));
  }
}
