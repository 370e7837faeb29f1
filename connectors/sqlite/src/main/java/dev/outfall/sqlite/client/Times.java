package dev.outfall.sqlite.client;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Special;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.regex.Pattern;

/** Dates and times as text that sorts in order and that SQLite's date functions read. */
public final class Times {
  /** What {@link #parse} returns for text that {@link #format} would not write. */
  public static final long NOT_CANONICAL = Long.MIN_VALUE;

  private static final long MICROS_PER_DAY = 86_400_000_000L;
  private static final String UTC = "+00:00";
  private static final Pattern OFFSET = Pattern.compile("T[^Z+-]*+[Z+-]");

  private Times() {}

  /** Formats the days of a DATE, or the microseconds of a TIME, TIMESTAMP or INSTANT. */
  public static String format(ColumnType type, long value) {
    StringBuilder text = new StringBuilder(32);
    if (type != ColumnType.TIME) {
      LocalDate date =
          LocalDate.ofEpochDay(
              type == ColumnType.DATE ? value : Math.floorDiv(value, MICROS_PER_DAY));
      if (type == ColumnType.DATE) {
        return date.toString();
      }
      text.append(date).append(' ');
    }
    long micros = Math.floorMod(value, MICROS_PER_DAY);
    long seconds = micros / 1_000_000;
    digits(text, seconds / 3600, 10).append(':');
    digits(text, seconds / 60 % 60, 10).append(':');
    digits(text, seconds % 60, 10);
    if (micros % 1_000_000 != 0) {
      digits(text.append('.'), micros % 1_000_000, 100_000);
    }
    return text.append(type == ColumnType.INSTANT ? UTC : "").toString();
  }

  /** Reads loosely, then accepts the value only if it is written back as the same text. */
  public static long parse(ColumnType type, String text) {
    try {
      long value;
      if (type == ColumnType.DATE) {
        value = days(text, text.length());
        if (value <= Integer.MIN_VALUE || value >= Integer.MAX_VALUE) {
          return NOT_CANONICAL;
        }
      } else if (type == ColumnType.TIME) {
        value = Math.floorMod(micros(text, 0), MICROS_PER_DAY);
      } else {
        int blank = text.indexOf(' ');
        value = days(text, blank) * MICROS_PER_DAY + micros(text, blank + 1);
      }
      return value != Long.MAX_VALUE && format(type, value).equals(text) ? value : NOT_CANONICAL;
    } catch (DateTimeException | NumberFormatException | IndexOutOfBoundsException e) {
      return NOT_CANONICAL;
    }
  }

  /** Reads a date or a time in any ISO 8601 spelling. One without an offset is in UTC. */
  public static Instant moment(String text) {
    long micros = parse(text.endsWith(UTC) ? ColumnType.INSTANT : ColumnType.TIMESTAMP, text);
    if (micros != NOT_CANONICAL) {
      return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    }
    String iso = text.replaceFirst(" ", "T").replace(" ", "");
    if (!iso.contains("T")) {
      return LocalDate.parse(iso).atStartOfDay().toInstant(ZoneOffset.UTC);
    }
    return OFFSET.matcher(iso).find()
        ? OffsetDateTime.parse(iso).toInstant()
        : LocalDateTime.parse(iso).toInstant(ZoneOffset.UTC);
  }

  public static long nanosOfDay(String text) {
    return text.equals(Special.END_OF_DAY.toString())
        ? MICROS_PER_DAY * 1000
        : LocalTime.parse(text).toNanoOfDay();
  }

  private static long days(String text, int end) {
    return LocalDate.of(
            number(text, 0, end - 6), number(text, end - 5, end - 3), number(text, end - 2, end))
        .toEpochDay();
  }

  private static long micros(String text, int at) {
    long seconds =
        number(text, at, at + 2) * 3600L
            + number(text, at + 3, at + 5) * 60L
            + number(text, at + 6, at + 8);
    return seconds * 1_000_000 + (text.startsWith(".", at + 8) ? number(text, at + 9, at + 15) : 0);
  }

  private static int number(String text, int from, int to) {
    return Integer.parseInt(text, from, to, 10);
  }

  private static StringBuilder digits(StringBuilder text, long value, int firstPlace) {
    for (int place = firstPlace; place > 0; place /= 10) {
      text.append((char) ('0' + value / place % 10));
    }
    return text;
  }
}
