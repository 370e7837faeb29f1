package dev.outfall.postgres.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A relation's columns as the log had them at one point, which the catalog may no longer.
 *
 * @param whole whether an update or a delete carries all of the old row
 */
record Layout(long oid, boolean whole, List<Sent> columns) {
  /** One column, and whether the old row's value of it is sent. */
  record Sent(String name, boolean inIdentity, long type, int modifier) {}

  /** Reads a Relation message, after its first byte. */
  static Layout read(ByteBuffer in) {
    long oid = Integer.toUnsignedLong(in.getInt());
    // The schema and the name: a table is known by its number.
    text(in);
    text(in);
    boolean whole = in.get() == 'f';
    List<Sent> columns = new ArrayList<>();
    for (int left = in.getShort(); left > 0; left--) {
      boolean inIdentity = (in.get() & 1) != 0;
      columns.add(new Sent(text(in), inIdentity, Integer.toUnsignedLong(in.getInt()), in.getInt()));
    }
    return new Layout(oid, whole, columns);
  }

  private static String text(ByteBuffer in) {
    int start = in.position();
    int end = start;
    while (in.get(end) != 0) {
      end++;
    }
    in.position(end + 1);
    return UTF_8.decode(in.slice(start, end - start)).toString();
  }
}
