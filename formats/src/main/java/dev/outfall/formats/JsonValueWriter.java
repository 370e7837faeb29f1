package dev.outfall.formats;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Column;
import dev.outfall.api.sink.EncodedBuffer;
import java.util.HexFormat;
import java.util.UUID;

/** Writes single values as JSON. What JSON has no value for, such as NaN, is a string. */
final class JsonValueWriter {
  private static final byte[] NULL = "null".getBytes(UTF_8);
  private static final byte[][] ESCAPES = escapes();

  private JsonValueWriter() {}

  static void write(Column column, int row, EncodedBuffer out) {
    if (column.hasNulls() && column.isNull(row)) {
      out.put(NULL, 0, NULL.length);
      return;
    }
    int start = out.size();
    switch (column.type()) {
      case BOOLEAN, INT16, INT32, INT64 -> ValueText.write(column, row, out);
      case FLOAT32, FLOAT64, DECIMAL, NUMBER -> {
        ValueText.write(column, row, out);
        if (out.array()[out.size() - 1] > '9') {
          out.claim(2);
          System.arraycopy(out.array(), start, out.array(), start + 1, out.size() - start - 2);
          out.array()[start] = '"';
          out.array()[out.size() - 1] = '"';
        }
      }
      case JSON -> {
        out.put(column, row);
        joinLines(out.array(), start, out.size());
      }
      case TEXT -> {
        out.putByte('"');
        out.put(column, row);
        escape(out, start + 1);
        out.putByte('"');
      }
      case BINARY, UUID, DATE, TIME, TIMESTAMP, INSTANT -> {
        out.putByte('"');
        ValueText.write(column, row, out);
        out.putByte('"');
      }
    }
  }

  static String quote(String text) {
    EncodedBuffer escaped = new EncodedBuffer();
    escaped.put(text);
    escape(escaped, 0);
    return '"' + new String(escaped.array(), 0, escaped.size(), UTF_8) + '"';
  }

  /** Escapes the bytes from {@code start} on, in place. */
  private static void escape(EncodedBuffer out, int start) {
    byte[] bytes = out.array();
    int end = out.size();
    long added = 0;
    for (int at = start; at < end; at++) {
      byte next = bytes[at];
      if ((next & 0xFF) < ' ' || next == '"' || next == '\\') {
        added += ESCAPES[next].length - 1;
      }
    }
    out.claim((int) Math.min(added, Integer.MAX_VALUE));
    bytes = out.array();
    for (int at = end - 1, to = out.size(); to > at + 1; at--) {
      byte next = bytes[at];
      if (next < 0) {
        bytes[--to] = next;
      } else {
        to -= ESCAPES[next].length;
        System.arraycopy(ESCAPES[next], 0, bytes, to, ESCAPES[next].length);
      }
    }
  }

  /** In valid JSON a raw line break can only be white space, so a blank means the same. */
  private static void joinLines(byte[] bytes, int start, int end) {
    for (int at = start; at < end; at++) {
      if (bytes[at] == '\n' || bytes[at] == '\r') {
        bytes[at] = ' ';
      }
    }
  }

  private static byte[][] escapes() {
    byte[][] escapes = new byte[128][];
    for (char c = 0; c < escapes.length; c++) {
      String text =
          switch (c) {
            case '"' -> "\\\"";
            case '\\' -> "\\\\";
            case '\n' -> "\\n";
            case '\r' -> "\\r";
            case '\t' -> "\\t";
            default -> c < ' ' ? "\\u" + HexFormat.of().toHexDigits(c) : String.valueOf(c);
          };
      escapes[c] = text.getBytes(UTF_8);
    }
    return escapes;
  }
}
