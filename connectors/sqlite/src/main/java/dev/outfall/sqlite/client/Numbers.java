package dev.outfall.sqlite.client;

import com.fasterxml.jackson.core.io.NumberOutput;
import java.math.BigDecimal;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Exact conversions between SQLite's numbers and decimals. */
public final class Numbers {
  /** Below this, an unscaled decimal survives its trip through a double. */
  public static final long SAFE_UNSCALED = 1_000_000_000_000_000L;

  private static final double[] POWERS_OF_TEN =
      IntStream.rangeClosed(0, 18).mapToDouble(n -> Double.parseDouble("1e" + n)).toArray();

  private Numbers() {}

  /** Returns ten to a power, exactly; NaN past the 18th. */
  public static double tenTo(int power) {
    return power < POWERS_OF_TEN.length ? POWERS_OF_TEN[power] : Double.NaN;
  }

  public static boolean fitsDouble(long value) {
    return value != Long.MAX_VALUE && (long) (double) value == value;
  }

  public static boolean fitsLong(double value) {
    return Math.abs(value) < 0x1p63 && Math.rint(value) == value && !isNegativeZero(value);
  }

  public static boolean isNegativeZero(double value) {
    return Double.doubleToRawLongBits(value) == Long.MIN_VALUE;
  }

  /** Returns the shortest text that reads back as the same double. */
  public static String text(double value) {
    return NumberOutput.toString(value, true);
  }

  /** Returns the decimal that a finite double stands for. */
  public static BigDecimal decimal(double value) {
    return fitsLong(value)
        ? BigDecimal.valueOf((long) value)
        : new BigDecimal(text(value)).stripTrailingZeros();
  }

  /** Returns the Long or Double that stands for exactly this decimal, if there is one. */
  public static @Nullable Number stored(BigDecimal value) {
    double near = value.doubleValue();
    if (Math.abs(near) <= 0x1p63 && BigDecimal.valueOf(value.longValue()).compareTo(value) == 0) {
      return value.longValue();
    }
    return Double.isFinite(near) && decimal(near).compareTo(value) == 0
        ? Double.valueOf(near)
        : null;
  }
}
