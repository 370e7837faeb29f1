package dev.outfall.api;

/**
 * A value that databases hold and Arrow's type for it does not. It travels as a reserved bit
 * pattern, and reaches only sinks that declare {@code SPECIAL_VALUES}: for any other, the engine
 * refuses the row by name. Floats and NUMBER hold NaN and the infinities by themselves.
 */
public enum Special {
  /** In a DECIMAL: the least 128-bit integer. */
  NAN("NaN"),
  /** In a DATE, TIMESTAMP or INSTANT: the greatest integer of its width. */
  INFINITY("infinity"),
  /** In a DATE, TIMESTAMP or INSTANT: the least integer of its width. */
  NEGATIVE_INFINITY("-infinity"),
  /** In a TIME: the microseconds of a whole day. */
  END_OF_DAY("24:00:00"),
  /**
   * In a DATE, TIMESTAMP or INSTANT: one above the least integer of its width. It is MySQL's, and
   * reaches only sinks that declare {@code ZERO_DATES} too.
   */
  ZERO_DATE("0000-00-00");

  static final long MICROS_PER_DAY = 86_400_000_000L;

  private final String text;

  Special(String text) {
    this.text = text;
  }

  /** Whether a column of the type can hold any of these. */
  public static boolean occursIn(ColumnType type) {
    return switch (type) {
      case DECIMAL, DATE, TIME, TIMESTAMP, INSTANT -> true;
      default -> false;
    };
  }

  @Override
  public String toString() {
    return text;
  }
}
