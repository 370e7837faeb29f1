package dev.outfall.mysql.sink;

import com.fasterxml.jackson.core.io.NumberOutput;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.formats.ValueText;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.Kind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Writes values into columns of numbers. */
final class NumberCells {
  private static final int MOST_DIGITS = 400;

  private NumberCells() {}

  static CellWriter exact(Field field, Declared type) {
    int scale = type.is(Kind.DECIMAL) ? type.number(1) : 0;
    if (isInteger(ColumnType.of(field))) {
      return ValueText::write;
    } else if (ColumnType.of(field) == ColumnType.BOOLEAN) {
      return (column, row, out) -> out.putByte(column.getBoolean(row) ? '1' : '0');
    } else if (field.getType() instanceof ArrowType.Decimal decimal
        && decimal.getScale() <= scale) {
      return (column, row, out) -> {
        if (column.special(row) != null) {
          throw noSuchValue(column, row);
        }
        ValueText.write(column, row, out);
      };
    }
    return (column, row, out) -> out.put(scaled(column, row, scale).toPlainString());
  }

  /** The server would take a year below 100 for one of two digits. */
  static void year(Column column, int row, EncodedBuffer out) {
    long year = whole(column, row);
    if (year != 0 && (year < 1901 || year > 2155)) {
      throw new Unfit("is not a year from 1901 to 2155");
    }
    for (int unit = 1000; unit > 0; unit /= 10) {
      out.putByte('0' + (int) (year / unit % 10));
    }
  }

  static void bits(Column column, int row, EncodedBuffer out) {
    long bits = whole(column, row);
    for (int shift = 60; shift >= 0; shift -= 4) {
      out.putByte(Character.forDigit((int) (bits >>> shift) & 15, 16));
    }
  }

  static CellWriter approximate(
      ColumnType from, Declared type, boolean mariadb, Runnable signLost) {
    boolean single = type.is(Kind.FLOAT);
    boolean binary = from == ColumnType.FLOAT32 || from == ColumnType.FLOAT64;
    boolean rounds = type.numbers().size() == 2;
    return (column, row, out) -> {
      double value = binary ? column.getDouble(row) : nearest(decimal(column, row), single);
      if (!Double.isFinite(value)) {
        throw noSuchValue(column, row);
      } else if (single && (float) value != value) {
        throw rounded();
      } else if (rounds && stored(value, single, type.number(1)) != value) {
        throw shortest(value, single).scale() > type.number(1)
            ? rounded()
            : new Unfit("would change in its last digit, unlike in a decimal or a plain double");
      } else if (value == 0 && 1 / value < 0 && (mariadb || single || rounds)) {
        signLost.run();
      }
      // As a double, since the server reads one first, and rounding twice can give another float.
      out.put(NumberOutput.toString(value, true));
    };
  }

  /** Returns the number that prints as this one does. */
  static double nearest(BigDecimal number, boolean single) {
    double value = single ? number.floatValue() : number.doubleValue();
    if (!Double.isFinite(value)
        || (shortest(value, single).compareTo(number) != 0
            && new BigDecimal(value).compareTo(number) != 0
            && !isOneDigitOf(value, number))) {
      throw rounded();
    }
    return value;
  }

  /** The server rounds a fraction by itself, so it holds 1.14 as 1.1400000000000001. */
  private static double stored(double value, boolean single, int places) {
    double unit = Math.pow(10, places);
    double stored = Math.floor(value) + Math.rint((value - Math.floor(value)) * unit) / unit;
    return single ? (float) stored : stored;
  }

  /** Java prints two digits where others print one, as with 4.9E-324 for 5e-324. */
  private static boolean isOneDigitOf(double value, BigDecimal number) {
    return new BigDecimal(value).round(new MathContext(1)).compareTo(number) == 0;
  }

  private static BigDecimal shortest(double value, boolean single) {
    return new BigDecimal(
            single
                ? NumberOutput.toString((float) value, true)
                : NumberOutput.toString(value, true))
        .stripTrailingZeros();
  }

  /** Returns the bits of an unsigned number. */
  private static long whole(Column column, int row) {
    if (isInteger(column.type()) && column.getLong(row) >= 0) {
      return column.getLong(row);
    }
    BigInteger number = scaled(column, row, 0).toBigInteger();
    if (number.signum() < 0 || number.bitLength() > Long.SIZE) {
      throw outOfRange();
    }
    return number.longValue();
  }

  private static BigDecimal scaled(Column column, int row, int scale) {
    BigDecimal number = decimal(column, row).stripTrailingZeros();
    if (number.scale() > scale) {
      throw rounded();
    } else if (number.scale() < -MOST_DIGITS) {
      throw outOfRange();
    }
    return number;
  }

  private static BigDecimal decimal(Column column, int row) {
    if (column.type() == ColumnType.BOOLEAN) {
      return column.getBoolean(row) ? BigDecimal.ONE : BigDecimal.ZERO;
    }
    try {
      return new BigDecimal(ValueText.of(column, row));
    } catch (NumberFormatException e) {
      throw noSuchValue(column, row);
    }
  }

  private static boolean isInteger(ColumnType type) {
    return type == ColumnType.INT16 || type == ColumnType.INT32 || type == ColumnType.INT64;
  }

  private static Unfit noSuchValue(Column column, int row) {
    String text = ValueText.of(column, row);
    return new Unfit(
        text.matches("NaN|-?Infinity")
            ? "is " + text + ", which the server lacks"
            : "is no number");
  }

  private static Unfit rounded() {
    return new Unfit("would be rounded");
  }

  private static Unfit outOfRange() {
    return new Unfit("is out of range");
  }
}
