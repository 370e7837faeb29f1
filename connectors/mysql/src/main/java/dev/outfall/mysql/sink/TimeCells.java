package dev.outfall.mysql.sink;

import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Special;
import dev.outfall.formats.ValueText;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.Kind;
import java.time.LocalDate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes values into columns of dates and times. The session's zone is UTC. */
final class TimeCells {
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final long MICROS_PER_DAY = 86_400 * MICROS_PER_SECOND;
  private static final long FIRST_DAY = LocalDate.of(0, 1, 1).toEpochDay();
  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();
  // The server reads far more, and guesses at it.
  private static final Pattern MOMENT =
      Pattern.compile(
          "(?<kept>\\d{4}-\\d\\d-\\d\\d(?:[ T](?<clock>\\d\\d:\\d\\d:\\d\\d)(?:\\.(?<fraction>\\d{1,6}))?)?)Z?");
  private static final Pattern TIME =
      Pattern.compile("(?<kept>-?\\d{2,3}:\\d\\d:\\d\\d(?:\\.(?<fraction>\\d{1,6}))?)");

  private TimeCells() {}

  static CellWriter moment(ColumnType from, Declared type) {
    boolean dated = from == ColumnType.DATE;
    if (!dated && from != ColumnType.TIMESTAMP && from != ColumnType.INSTANT) {
      return (column, row, out) -> {
        Matcher text = match(MOMENT, column, row, type, "is not a date in ISO 8601");
        if (type.is(Kind.DATE)
            && text.group("clock") != null
            && !text.group("clock").equals("00:00:00")) {
          throw cut();
        }
        out.put(text.group("kept"));
      };
    }
    long step = type.is(Kind.DATE) ? MICROS_PER_DAY : step(type);
    boolean fromEpoch = type.is(Kind.TIMESTAMP);
    return (column, row, out) -> {
      Special special = column.special(row);
      if (special == Special.ZERO_DATE) {
        ValueText.write(column, row, out);
        return;
      } else if (special != null) {
        throw new Unfit("is " + special + ", which the server lacks");
      }
      long value = column.getLong(row);
      long day = dated ? value : Math.floorDiv(value, MICROS_PER_DAY);
      // A TIMESTAMP's first second means the zero date.
      if (day < FIRST_DAY
          || day > LAST_DAY
          || (fromEpoch && value < (dated ? 1 : MICROS_PER_SECOND))) {
        throw new Unfit("lies outside the years that the type holds");
      } else if (!dated && value % step != 0) {
        throw cut();
      }
      ValueText.write(column, row, out);
      if (from == ColumnType.INSTANT) {
        out.cutTo(out.size() - 1);
      }
    };
  }

  static CellWriter time(ColumnType from, Declared type) {
    if (from != ColumnType.TIME) {
      return (column, row, out) ->
          out.put(match(TIME, column, row, type, "is not a time such as 12:30:00").group("kept"));
    }
    long step = step(type);
    return (column, row, out) -> {
      if (column.getLong(row) % step != 0) {
        throw cut();
      }
      ValueText.write(column, row, out);
    };
  }

  private static Matcher match(Pattern form, Column column, int row, Declared type, String fault) {
    Matcher text = form.matcher(ValueText.of(column, row));
    if (!text.matches()) {
      throw new Unfit(fault);
    }
    String fraction = text.group("fraction");
    if (fraction != null && fraction.replaceFirst("0+$", "").length() > type.number(0)) {
      throw cut();
    }
    return text;
  }

  private static long step(Declared type) {
    return (long) Math.pow(10, 6 - type.number(0));
  }

  private static Unfit cut() {
    return new Unfit("has a finer time than the type holds");
  }
}
