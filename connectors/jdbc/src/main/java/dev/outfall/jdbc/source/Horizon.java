package dev.outfall.jdbc.source;

import dev.outfall.api.ColumnType;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;

/**
 * Tells the values of a cursor that lie ahead of the source's clock. It compares times as text,
 * since every source prints them as ISO 8601 does. Numbers count as times once one of them could be
 * a recent Unix time. A wrong guess only has rows read again.
 */
final class Horizon {
  // No zone is further ahead of UTC.
  private static final Duration FARTHEST_ZONE = Duration.ofHours(14);
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS").withZone(ZoneOffset.UTC);
  private static final int YEAR = 4;
  private static final int MONTH = 7;
  private static final int DAY = 10;

  // Seconds to nanoseconds, per second.
  private static final double[] UNITS = {1, 1e3, 1e6, 1e9};
  private static final int SHORTEST_UNIX_TIME = 9;

  private final double seconds;
  private final String clock;
  private final String anywhere;
  private final ColumnType type;
  private boolean guessing;
  // Zero while no number has looked like a time.
  private double unit;

  Horizon(Instant clock, ColumnType type) {
    this.clock = FORMAT.format(clock);
    this.type = type;
    anywhere = FORMAT.format(clock.plus(FARTHEST_ZONE));
    seconds = clock.getEpochSecond() + clock.getNano() / 1e9;
    guessing = isOfNumbers();
  }

  boolean isOfNumbers() {
    return switch (type) {
      case INT32, INT64, FLOAT64, DECIMAL, NUMBER -> true;
      default -> false;
    };
  }

  /** Learns from a value that the position moves to. */
  void passed(String value) {
    if (guessing && value.length() >= SHORTEST_UNIX_TIME) {
      double number = number(value);
      for (double each : UNITS) {
        if (number >= each * seconds / 2 && number <= each * seconds) {
          unit = each;
          guessing = false;
        }
      }
    }
  }

  /** From now on, no number is ahead. */
  void trustNumbers() {
    guessing = false;
    unit = 0;
  }

  /** Takes a time without a zone for one in UTC. */
  boolean isAhead(String value) {
    return unit > 0 ? number(value) > unit * seconds : isAfter(value, clock);
  }

  /** Whether no clock on earth has reached it. */
  boolean isFarAhead(String value) {
    return unit > 0
        ? number(value) > unit * (seconds + FARTHEST_ZONE.toSeconds())
        : isAfter(value, anywhere);
  }

  /** Whether it may be the present, in the zone of those who write it. */
  boolean mayBeLocalTime(String value) {
    return type != ColumnType.INSTANT && !isFarAhead(value);
  }

  /** What is no finite number sorts last. */
  private static double number(String value) {
    try {
      return value.equals("NaN") ? Double.MAX_VALUE : Double.parseDouble(value);
    } catch (NumberFormatException e) {
      return Double.MAX_VALUE;
    }
  }

  private boolean isAfter(String value, String limit) {
    // SQLite's text comes in quotes.
    int start = value.startsWith("'") ? 1 : 0;
    int length = Math.min(value.length() - 2 * start, limit.length());
    if (length < DAY) {
      return false;
    } else if (value.charAt(start + YEAR) != '-' || value.charAt(start + MONTH) != '-') {
      // A year of five digits or more.
      return start == 0
          && (type == ColumnType.DATE || type == ColumnType.TIMESTAMP || type == ColumnType.INSTANT)
          && Character.isDigit(value.charAt(YEAR));
    }
    for (int i = 0; i < length; i++) {
      char own = value.charAt(start + i);
      if (i != DAY && own != limit.charAt(i)) {
        return Character.isDigit(own) && own > limit.charAt(i) && !value.endsWith("BC");
      }
    }
    return false;
  }
}
