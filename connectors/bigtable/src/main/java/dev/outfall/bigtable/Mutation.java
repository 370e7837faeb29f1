package dev.outfall.bigtable;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.sink.EncodedBuffer;
import java.nio.ByteBuffer;
import java.time.Instant;

/**
 * A change to one row. Its steps take effect in order, all or none. What Bigtable would refuse is
 * thrown at once, and makes the element a bad row.
 *
 * <p>A change has a time: its element's event time, or else that of the writer's clock. Cells
 * without a time of their own get it, and a delete leaves the cells that are newer. Times are cut
 * to milliseconds, and text is UTF-8.
 */
public final class Mutation {
  private final EncodedBuffer out = new EncodedBuffer();
  private int steps;

  private Mutation(byte[] rowKey) {
    Limits.checkKey(rowKey.length);
    end(Steps.begin(out, Steps.NO_TIME), rowKey);
  }

  public static Mutation of(byte[] rowKey) {
    return new Mutation(rowKey);
  }

  public static Mutation of(String rowKey) {
    return of(utf8(rowKey));
  }

  public Mutation setCell(String family, String qualifier, String value) {
    return setCell(family, utf8(qualifier), utf8(value));
  }

  public Mutation setCell(String family, byte[] qualifier, byte[] value) {
    return add(Steps.Kind.SET, family, qualifier, Steps.NO_TIME, value);
  }

  public Mutation setCell(String family, byte[] qualifier, Instant time, byte[] value) {
    return add(Steps.Kind.SET, family, qualifier, Limits.millisOf(time), value);
  }

  /** Adds to a cell of an aggregate family. It is never sent again after an unknown outcome. */
  public Mutation addToCell(String family, byte[] qualifier, Instant time, long input) {
    return add(Steps.Kind.ADD, family, qualifier, Limits.millisOf(time), bytesOf(input));
  }

  /** Merges a state into a cell of an aggregate family, under the same rule. */
  public Mutation mergeToCell(String family, byte[] qualifier, Instant time, byte[] state) {
    return add(Steps.Kind.MERGE, family, qualifier, Limits.millisOf(time), state);
  }

  public Mutation deleteCells(String family, byte[] qualifier) {
    return add(Steps.Kind.DELETE_COLUMN, family, qualifier, Steps.NO_TIME, Steps.NOTHING);
  }

  /** Deletes a column's cells from one time on, and before another. */
  public Mutation deleteCells(String family, byte[] qualifier, Instant from, Instant before) {
    long start = Limits.millisOf(from);
    long end = Limits.millisOf(before);
    if (start >= end) {
      throw Limits.bad("the range from " + from + " to " + before + " is empty");
    }
    return add(Steps.Kind.DELETE_RANGE, family, qualifier, end, bytesOf(start));
  }

  public Mutation deleteFamily(String family) {
    return add(Steps.Kind.DELETE_FAMILY, family, Steps.NOTHING, Steps.NO_TIME, Steps.NOTHING);
  }

  public Mutation deleteRow() {
    return add(Steps.Kind.DELETE_ROW, "", Steps.NOTHING, Steps.NO_TIME, Steps.NOTHING);
  }

  byte[] encode() {
    if (steps == 0) {
      throw Limits.bad("the mutation changes nothing");
    }
    return Steps.copyOf(out);
  }

  /** Refuses half of a surrogate pair, which would turn into a question mark. */
  static byte[] utf8(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isSurrogate(text.charAt(i))
          && !Character.isSupplementaryCodePoint(text.codePointAt(i++))) {
        throw Limits.bad("a text holds half of a surrogate pair");
      }
    }
    return text.getBytes(UTF_8);
  }

  private Mutation add(
      Steps.Kind kind, String family, byte[] qualifier, long millis, byte[] value) {
    if (kind != Steps.Kind.DELETE_ROW && !Limits.isFamily(family)) {
      throw Limits.bad("\"" + family + "\" cannot be the name of a column family");
    }
    Limits.checkQualifier(qualifier.length);
    Limits.checkCell(value.length);
    Limits.checkMutations(steps + 1);
    end(Steps.step(out, kind, family, qualifier, millis), value);
    steps++;
    return this;
  }

  private void end(int begun, byte[] value) {
    out.put(value, 0, value.length);
    Steps.end(out, begun);
  }

  private static byte[] bytesOf(long value) {
    return ByteBuffer.allocate(Long.BYTES).putLong(value).array();
  }
}
