package dev.outfall.mysql.source;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Special;
import dev.outfall.formats.notation.IsoDateTime;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlType;
import java.math.BigDecimal;
import java.time.LocalDate;
import org.apache.arrow.vector.types.pojo.ArrowType;

/** Writes one column's values. A snapshot and the log both end here, so that they agree. */
public final class ValueWriter {
  private static final int DIGITS_OF_A_LONG = 18;
  private static final long MICROS_PER_SECOND = 1_000_000;
  private static final int MICRO_DIGITS = 6;
  private static final int SECONDS_PER_DAY = 86_400;

  public final ColumnBuilder out;
  private final MysqlType sent;
  private final Charsets.Decoder charset;
  private final boolean zeroDatesAreNull;
  private final int scale;

  ValueWriter(
      ColumnBuilder out, MysqlType sent, Charsets.Decoder charset, boolean zeroDatesAreNull) {
    this.out = out;
    this.sent = sent;
    this.charset = charset;
    this.zeroDatesAreNull = zeroDatesAreNull;
    scale = out.field().getType() instanceof ArrowType.Decimal decimal ? decimal.getScale() : 0;
  }

  /** Takes all 64 bits as a number that is not negative. */
  public void unsigned(long value) {
    if (out.type() == ColumnType.DECIMAL) {
      out.putDecimal(0, value);
    } else {
      out.putLong(value);
    }
  }

  /** Whether the column takes each decimal that is sent as its digits in a long. */
  public boolean takesUnscaled() {
    return out.type() == ColumnType.DECIMAL
        && sent.size() <= DIGITS_OF_A_LONG
        && sent.scale() == scale;
  }

  /** Takes digits, with a sign and a point where they belong. ZEROFILL puts zeros before them. */
  public void decimal(byte[] text, int from, int length) {
    int end = from + length;
    boolean scaled =
        scale == 0 ? sent.scale() == 0 : length > scale && text[end - scale - 1] == '.';
    if (out.type() != ColumnType.DECIMAL || length > DIGITS_OF_A_LONG || !scaled) {
      out.put(new BigDecimal(new String(text, from, length, US_ASCII)));
      return;
    }
    long value = 0;
    for (int i = from; i < end; i++) {
      value = text[i] < '0' ? value : value * 10 + (text[i] - '0');
    }
    out.putLong(text[from] == '-' ? -value : value);
  }

  public void text(byte[] bytes, int from, int length) {
    if (charset.passes(bytes, from, length)) {
      out.putBytes(bytes, from, length);
      return;
    }
    byte[] converted = charset.convert(bytes, from, length);
    if (converted == null) {
      throw bad("bytes that are no text in " + sent.charset())
          .hint("Mend that row, or make the column binary.");
    }
    out.putBytes(converted, 0, converted.length);
  }

  public void text(String text) {
    byte[] bytes = text.getBytes(UTF_8);
    out.putBytes(bytes, 0, bytes.length);
  }

  /** Takes a DATE, a DATETIME, or a TIMESTAMP in UTC. */
  public void moment(int year, int month, int day, int second, int micros) {
    long days = year > 0 ? IsoDateTime.days(year, month, day) : daysInYearZero(month, day);
    if (out.type() == ColumnType.TEXT) {
      text(spelled(year, month, day, second, micros));
    } else if (days != IsoDateTime.NO_DATE) {
      out.putLong(
          out.type() == ColumnType.DATE
              ? days
              : (days * SECONDS_PER_DAY + second) * MICROS_PER_SECOND + micros);
    } else if (zeroDatesAreNull) {
      out.putNull();
    } else if ((year | month | day | second | micros) == 0) {
      out.putSpecial(Special.ZERO_DATE);
    } else {
      throw bad("a day that no calendar has")
          .hint(
              "Carry that column as text, with --source-option as-text=%s, or make such days NULL,"
                      .formatted(out.field().getName())
                  + " with --source-option zero-dates=null.");
    }
  }

  /** To MySQL the year 0 is no leap year, so it has the days of the year 1. */
  private static long daysInYearZero(int month, int day) {
    return IsoDateTime.days(1, month, day) == IsoDateTime.NO_DATE
        ? IsoDateTime.NO_DATE
        : LocalDate.of(0, month, day).toEpochDay();
  }

  /** Takes a TIMESTAMP as it is stored, where 0 stands for the zero date. */
  public void instant(long seconds, int micros) {
    if (seconds == 0 && micros == 0) {
      moment(0, 0, 0, 0, 0);
    } else if (out.type() == ColumnType.INSTANT) {
      out.putLong(seconds * MICROS_PER_SECOND + micros);
    } else {
      LocalDate date = LocalDate.ofEpochDay(seconds / SECONDS_PER_DAY);
      int second = (int) (seconds % SECONDS_PER_DAY);
      moment(date.getYear(), date.getMonthValue(), date.getDayOfMonth(), second, micros);
    }
  }

  public void time(boolean negative, int seconds, int micros) {
    text(clock(new StringBuilder(negative ? "-" : ""), seconds, micros, sent.size()).toString());
  }

  /** Appends hours, minutes, seconds and some digits of their fraction, as the server does. */
  public static StringBuilder clock(StringBuilder text, int seconds, int micros, int digits) {
    padded(text, seconds / 3600, 2).append(':');
    padded(text, seconds / 60 % 60, 2).append(':');
    padded(text, seconds % 60, 2);
    if (digits > 0) {
      padded(text.append('.'), micros, MICRO_DIGITS);
      text.setLength(text.length() - MICRO_DIGITS + digits);
    }
    return text;
  }

  public static StringBuilder date(int year, int month, int day) {
    StringBuilder text = padded(new StringBuilder(), year, 4).append('-');
    return padded(padded(text, month, 2).append('-'), day, 2);
  }

  private String spelled(int year, int month, int day, int second, int micros) {
    StringBuilder text = date(year, month, day);
    return (sent.kind() == Kind.DATE ? text : clock(text.append(' '), second, micros, sent.size()))
        .toString();
  }

  private static StringBuilder padded(StringBuilder text, int value, int width) {
    String digits = Integer.toString(value);
    return text.append("0".repeat(Math.max(0, width - digits.length()))).append(digits);
  }

  private OutfallException bad(String what) {
    return new OutfallException(
        ErrorCode.BAD_ROW, "column \"" + out.field().getName() + "\" holds " + what);
  }
}
