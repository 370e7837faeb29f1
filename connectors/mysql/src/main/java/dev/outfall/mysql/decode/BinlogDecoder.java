package dev.outfall.mysql.decode;

import static java.util.stream.Collectors.joining;

import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.source.ValueWriter;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.Stream;

/** Reads the values of one column of the log. */
public final class BinlogDecoder {
  private static final int[] MICROS_PER_UNIT = {0, 10_000, 100, 1};
  private static final int FIRST_YEAR = 1900;

  private final MysqlType sent;
  private final Kind meant;
  private final ValueWriter to;
  private final PackedDecimal decimal = new PackedDecimal();

  /** Takes the type as the log has it, and the kind that the catalog knows it by. */
  public BinlogDecoder(MysqlType sent, Kind meant, ValueWriter to) {
    this.sent = sent;
    this.meant = meant;
    this.to = to;
  }

  public void putNull() {
    to.out.putNull();
  }

  public void put(Packet in) {
    int length = in.end - in.at;
    switch (sent.kind()) {
      case TINYINT, SMALLINT, MEDIUMINT, INT, BIGINT, FLOAT, DOUBLE -> {
        if (sent.unsigned()) {
          to.unsigned(in.unsigned(length));
        } else {
          to.out.putBits(in.signed(length));
        }
      }
      case DECIMAL -> {
        if (to.takesUnscaled()) {
          to.out.putLong(PackedDecimal.unscaled(in, sent.size(), sent.scale()));
        } else {
          decimal.read(in, sent.size(), sent.scale());
          to.decimal(decimal.text, decimal.start, decimal.end - decimal.start);
        }
      }
      case BIT -> to.unsigned(in.bigEndian(length));
      case YEAR -> {
        int year = in.next();
        to.out.putLong(year == 0 ? 0 : FIRST_YEAR + year);
      }
      case DATE -> {
        int date = (int) in.unsigned(3);
        to.moment(date >> 9, date >> 5 & 15, date & 31, 0, 0);
      }
      case DATETIME -> {
        long whole = in.bigEndian(5) - (1L << 39);
        int months = (int) (whole >> 22);
        to.moment(
            months / 13,
            months % 13,
            (int) (whole >> 17) & 31,
            seconds(whole & 0x1ffff),
            micros(in));
      }
      case TIMESTAMP -> to.instant(in.bigEndian(4), micros(in));
      case TIME -> putTime(in, length);
      case ENUM -> {
        int number = (int) in.unsigned(length);
        to.text(number == 0 ? "" : sent.labels().get(number - 1));
      }
      case SET -> {
        // The server prints no comma after an empty label that comes first.
        Stream<String> members =
            BitSet.valueOf(in.take(length)).stream().mapToObj(sent.labels()::get);
        to.text(members.dropWhile(String::isEmpty).collect(joining(",")));
      }
      case JSON -> to.text(BinaryJson.text(in));
      // The log leaves out the zeros that pad it.
      case BINARY -> putPadded(Arrays.copyOf(in.take(length), sent.size()));
      default -> {
        if (sent.kind().holdsBytes()) {
          to.out.putBytes(in.bytes, in.at, length);
        } else {
          to.text(in.bytes, in.at, length);
        }
      }
    }
  }

  /** Takes hours, and then minutes and seconds in six bits each. */
  static int seconds(long packed) {
    return (int) ((packed >> 12) * 3600 + (packed >> 6 & 63) * 60 + (packed & 63));
  }

  private static int micros(Packet in) {
    int width = in.end - in.at;
    return (int) in.bigEndian(width) * MICROS_PER_UNIT[width];
  }

  /** It is one number with its fraction, counted from the middle of the range. */
  private void putTime(Packet in, int length) {
    int fraction = length - 3;
    long signed = in.bigEndian(length) - (1L << (Byte.SIZE * length - 1));
    long span = Math.abs(signed);
    int units = (int) (span & ((1L << (Byte.SIZE * fraction)) - 1));
    to.time(signed < 0, seconds(span >> (Byte.SIZE * fraction)), units * MICROS_PER_UNIT[fraction]);
  }

  private void putPadded(byte[] value) {
    if (meant == Kind.INET4 || meant == Kind.INET6) {
      to.text(InetText.of(value));
    } else {
      to.out.putBytes(value, 0, value.length);
    }
  }
}
