package dev.outfall.mysql.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import dev.outfall.api.Column;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.formats.ValueText;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.Kind;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Writes values into columns of text and of bytes. */
final class StringCells {
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .streamReadConstraints(
              StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
          .build();
  private static final byte[] HEX = "0123456789abcdef".getBytes(UTF_8);
  // The one character, in any character set, that the server turns into another without a warning.
  private static final char ALTERED_IN_CP932 = 0x6661;

  private StringCells() {}

  static CellWriter text(Declared type) {
    boolean pads = type.is(Kind.CHAR);
    boolean cp932 = type.charset().equals("cp932");
    return (column, row, out) -> {
      int start = out.size();
      if (cp932 && ValueText.of(column, row).indexOf(ALTERED_IN_CP932) >= 0) {
        throw new Unfit("holds a character that cp932 lacks");
      }
      ValueText.write(column, row, out);
      if (pads && out.size() > start && out.array()[out.size() - 1] == ' ') {
        throw new Unfit("ends in a space, which would be dropped");
      }
      escape(out, start);
    };
  }

  /** The server would match a label in any case, take a number for a place, and sort a set. */
  static CellWriter labels(Declared type) {
    if (type.hidesLabels()) {
      return hiddenLabels(type);
    }
    Map<ByteBuffer, Integer> places = new HashMap<>();
    type.labels()
        .forEach(
            label -> places.putIfAbsent(ByteBuffer.wrap(label.getBytes(UTF_8)), places.size()));
    boolean several = type.is(Kind.SET);
    return (column, row, out) -> {
      int start = out.size();
      ValueText.write(column, row, out);
      int end = out.size();
      ByteBuffer label = ByteBuffer.wrap(out.array());
      for (int at = start, from = start, last = -1; at <= end && !(several && end == start); at++) {
        if (at == end || (several && out.array()[at] == ',')) {
          int place = places.getOrDefault(label.limit(at).position(from), -1);
          if (place <= last) {
            throw new Unfit(
                several ? "is not a list of the labels in their order" : "is none of the labels");
          }
          last = place;
          from = at + 1;
        }
      }
      escape(out, start);
    };
  }

  /** Checks all that the catalog shows of a label, and leaves the rest to the server. */
  private static CellWriter hiddenLabels(Declared type) {
    CellWriter text = text(type);
    return (column, row, out) -> {
      String shown = ValueText.of(column, row).replaceAll("[^\\x{0}-\\x{FFFF}]", "?");
      int next = 0;
      for (String label :
          type.is(Kind.ENUM)
              ? List.of(shown)
              : shown.isEmpty() ? List.<String>of() : List.of(shown.split(",", -1))) {
        int place = type.labels().subList(next, type.labels().size()).indexOf(label);
        if (place < 0) {
          throw new Unfit("does not match the labels");
        }
        next += place + 1;
      }
      text.write(column, row, out);
    };
  }

  /** MySQL's JSON keeps one of two equal names, and holds a number in 64 bits. */
  static void json(Column column, int row, EncodedBuffer out) {
    int start = out.size();
    ValueText.write(column, row, out);
    try (JsonParser parser = JSON.createParser(out.array(), start, out.size() - start)) {
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        if (token == JsonToken.VALUE_NUMBER_FLOAT
            || (token == JsonToken.VALUE_NUMBER_INT && !fitsLong(parser.getBigIntegerValue()))) {
          NumberCells.nearest(parser.getDecimalValue(), false);
        }
      }
    } catch (Unfit e) {
      throw new Unfit("holds a number that would be rounded");
    } catch (IOException | NumberFormatException e) {
      throw new Unfit("is not JSON, or has a name twice in one object");
    }
    escape(out, start);
  }

  static CellWriter bytes(Declared type) {
    int fixed = type.is(Kind.BINARY) ? type.number(0) : -1;
    return (column, row, out) -> {
      int start = out.size();
      out.put(column, row);
      int length = out.size() - start;
      if (length < fixed) {
        throw new Unfit("is shorter than the type, and would be padded");
      }
      out.claim(length);
      byte[] bytes = out.array();
      for (int i = length - 1; i >= 0; i--) {
        int value = bytes[start + i];
        bytes[start + 2 * i + 1] = HEX[value & 15];
        bytes[start + 2 * i] = HEX[(value >> 4) & 15];
      }
    };
  }

  private static boolean fitsLong(BigInteger number) {
    return number.bitLength() < Long.SIZE + (number.signum() > 0 ? 1 : 0);
  }

  /** Puts a backslash before each separator and backslash, in place. */
  private static void escape(EncodedBuffer out, int start) {
    int end = out.size();
    byte[] bytes = out.array();
    int more = 0;
    for (int at = start; at < end; at++) {
      more += isSpecial(bytes[at]) ? 1 : 0;
    }
    if (more > 0) {
      out.claim(more);
      bytes = out.array();
      for (int at = end - 1; more > 0; at--) {
        byte value = bytes[at];
        bytes[at + more] = value;
        if (isSpecial(value)) {
          bytes[at + --more] = '\\';
        }
      }
    }
  }

  private static boolean isSpecial(byte value) {
    return value == '\t' || value == '\n' || value == '\\';
  }
}
