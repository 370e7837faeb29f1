package dev.outfall.mysql.decode;

import dev.outfall.jdbc.log.Logs;
import dev.outfall.mysql.catalog.TypeCodes;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.source.ValueWriter;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/**
 * Prints MySQL's stored form of JSON exactly as the server does, so that it equals a snapshot's.
 */
final class BinaryJson {
  private static final int LARGE_ARRAY = 3;
  private static final int LITERAL = 4;
  private static final int INT16 = 5;
  private static final int UINT16 = 6;
  private static final int INT32 = 7;
  private static final int UINT32 = 8;
  private static final int INT64 = 9;
  private static final int UINT64 = 10;
  private static final int DOUBLE = 11;
  private static final int STRING = 12;
  private static final int OPAQUE = 15;
  private static final int SURE_DIGITS = 15;
  private static final int BASE64_LINE = 76;
  private static final List<String> LITERALS = List.of("null", "true", "false");

  private final StringBuilder text = new StringBuilder();

  private BinaryJson() {}

  /** The server nests no deeper than 100. */
  static String text(Packet in) {
    if (!in.hasMore()) {
      return "null";
    }
    BinaryJson json = new BinaryJson();
    json.value(in.next(), in);
    return json.text.toString();
  }

  private void value(int type, Packet in) {
    if (type <= LARGE_ARRAY) {
      container(type < 2, type % 2 == 0 ? 2 : 4, in);
      return;
    }
    switch (type) {
      case LITERAL -> text.append(LITERALS.get(in.next()));
      case INT16, INT32, INT64 -> text.append(in.signed(1 << ((type - 3) / 2)));
      case UINT16, UINT32, UINT64 ->
          text.append(Long.toUnsignedString(in.unsigned(1 << ((type - 4) / 2))));
      case DOUBLE -> text.append(number(Double.longBitsToDouble(in.signed(Long.BYTES))));
      case STRING -> quote(in.text(length(in)));
      case OPAQUE -> opaque(in.next(), in.slice(length(in)));
      default -> throw Logs.broken("the log holds JSON with a value of the unknown type " + type);
    }
  }

  /** Tables of offsets come first. A small value stands in the place of its offset. */
  private void container(boolean object, int width, Packet in) {
    int base = in.at;
    int count = (int) in.unsigned(width);
    Packet keys = in.skip(width).slice(object ? count * (width + 2) : 0);
    text.append(object ? '{' : '[');
    for (int i = 0; i < count; i++) {
      text.append(i > 0 ? ", " : "");
      if (object) {
        quote(
            new Packet(in.bytes, base + (int) keys.unsigned(width), in.end)
                .text((int) keys.unsigned(2)));
        text.append(": ");
      }
      int type = in.next();
      Packet slot = in.slice(width);
      boolean inline = type >= LITERAL && type <= (width == 2 ? UINT16 : UINT32);
      value(type, inline ? slot : new Packet(in.bytes, base + (int) slot.unsigned(width), in.end));
    }
    text.append(object ? '}' : ']');
  }

  private void opaque(int code, Packet in) {
    switch (code) {
      case TypeCodes.DECIMAL -> {
        int precision = in.next();
        int scale = in.next();
        PackedDecimal decimal = new PackedDecimal();
        decimal.read(in, precision, scale);
        text.append(decimal);
      }
      case TypeCodes.DATE, TypeCodes.TIME, TypeCodes.DATETIME, TypeCodes.TIMESTAMP ->
          quote(moment(code, in.signed(Long.BYTES)));
      case TypeCodes.VAR_STRING -> quote(in.text(in.end - in.at));
      default -> {
        Base64.Encoder lines = Base64.getMimeEncoder(BASE64_LINE, new byte[] {'\n'});
        quote("base64:type" + code + ":" + lines.encodeToString(in.take(in.end - in.at)));
      }
    }
  }

  private static String moment(int code, long packed) {
    long whole = Math.abs(packed) >> 24;
    int micros = (int) (Math.abs(packed) & 0xffffff);
    if (code == TypeCodes.TIME) {
      StringBuilder sign = new StringBuilder(packed < 0 ? "-" : "");
      return ValueWriter.clock(sign, BinlogDecoder.seconds(whole), micros, 6).toString();
    }
    int months = (int) (whole >> 22);
    StringBuilder date = ValueWriter.date(months / 13, months % 13, (int) (whole >> 17) & 31);
    return (code == TypeCodes.DATE
            ? date
            : ValueWriter.clock(
                date.append(' '), BinlogDecoder.seconds(whole & 0x1ffff), micros, 6))
        .toString();
  }

  /** Takes the fewest digits that give the same double, which Java 17's own form does not. */
  private static String number(double value) {
    if (value == 0) {
      return Double.toString(value);
    }
    BigDecimal exact = new BigDecimal(value);
    BigDecimal shortest;
    for (int digits = Math.abs(value) < Double.MIN_NORMAL ? 1 : SURE_DIGITS; ; digits++) {
      shortest = exact.round(new MathContext(digits, RoundingMode.HALF_EVEN));
      // Just above a power of two, doubles lie twice as far apart as below it.
      BigDecimal outer = exact.round(new MathContext(digits, RoundingMode.UP));
      shortest = parses(shortest, value) ? shortest : outer;
      if (parses(shortest, value)) {
        break;
      }
    }
    shortest = shortest.stripTrailingZeros();
    int point = shortest.precision() - shortest.scale();
    if (point > -SURE_DIGITS && (point <= SURE_DIGITS || shortest.scale() > 0)) {
      return shortest.toPlainString() + (shortest.scale() > 0 ? "" : ".0");
    }
    return shortest.scaleByPowerOfTen(1 - point).toPlainString() + "e" + (point - 1);
  }

  private static boolean parses(BigDecimal digits, double value) {
    return Double.parseDouble(digits.toString()) == value;
  }

  private static int length(Packet in) {
    int length = 0;
    for (int shift = 0; ; shift += 7) {
      int next = in.next();
      length |= (next & 0x7f) << shift;
      if (next < 0x80) {
        return length;
      }
    }
  }

  private void quote(String value) {
    text.append('"');
    for (int i = 0; i < value.length(); i++) {
      char c = value.charAt(i);
      int escape = "\"\\\b\f\n\r\t".indexOf(c);
      if (escape >= 0) {
        text.append('\\').append("\"\\bfnrt".charAt(escape));
      } else if (c < ' ') {
        text.append("\\u00").append(HexFormat.of().toHexDigits((byte) c));
      } else {
        text.append(c);
      }
    }
    text.append('"');
  }
}
