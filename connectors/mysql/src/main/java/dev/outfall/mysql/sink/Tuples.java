package dev.outfall.mysql.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;

/** Lines for LOAD DATA, spelled as the VALUES of an INSERT for a server that takes no streams. */
final class Tuples {
  private static final byte[] NULL = "NULL".getBytes(UTF_8);

  private final byte[] out;
  private int size;

  Tuples(List<WriteSession.Slot> slots, byte[] lines, int from, int to, int count) {
    out = new byte[Math.toIntExact(2L * (to - from) + count * (4L * slots.size() + 3))];
    for (int at = from; at < to; ) {
      for (int field = 0; field < slots.size(); field++) {
        if (slots.get(field).equals(WriteSession.Slot.SKIPPED)) {
          int kept = size;
          at = literal(lines, at, false) + 1;
          size = kept;
          continue;
        }
        out[size++] = (byte) (field == 0 ? '(' : ',');
        if (lines[at] == '\\' && lines[at + 1] == 'N') {
          System.arraycopy(NULL, 0, out, size, NULL.length);
          size += NULL.length;
          at += 3;
        } else {
          at = literal(lines, at, slots.get(field).hex()) + 1;
        }
      }
      out[size++] = ')';
      out[size++] = ',';
    }
    size--;
  }

  int size() {
    return size;
  }

  @Override
  public String toString() {
    return new String(out, 0, size, UTF_8);
  }

  /** Returns where the field's separator is. A backslash is no escape in standard SQL. */
  private int literal(byte[] lines, int from, boolean hex) {
    int end = size;
    if (hex) {
      out[end++] = 'x';
    }
    out[end++] = '\'';
    int at = from;
    for (byte value = lines[at]; value != '\t' && value != '\n'; value = lines[++at]) {
      if (value == '\\') {
        value = lines[++at];
      } else if (value == '\'') {
        out[end++] = value;
      }
      out[end++] = value;
    }
    out[end++] = '\'';
    size = end;
    return at;
  }
}
