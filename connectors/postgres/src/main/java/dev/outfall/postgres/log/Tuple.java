package dev.outfall.postgres.log;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** Where the values of one row lie in a message of pgoutput. An instance serves row after row. */
final class Tuple {
  private static final int NULL = -1;
  private static final int UNCHANGED = -2;

  private byte[] message = new byte[0];
  private int[] starts = new int[0];
  private int[] lengths = new int[0];
  private int size;

  /** Reads a row, and leaves the buffer after it. */
  @SuppressWarnings("ByteBufferBackingArray") // It wraps a whole message.
  void read(ByteBuffer in) {
    message = in.array();
    size = in.getShort();
    if (size > starts.length) {
      starts = new int[size];
      lengths = new int[size];
    }
    for (int i = 0; i < size; i++) {
      byte kind = in.get();
      lengths[i] = kind == 'n' ? NULL : kind == 'u' ? UNCHANGED : in.getInt();
      starts[i] = in.position();
      in.position(starts[i] + Math.max(0, lengths[i]));
    }
  }

  int size() {
    return size;
  }

  boolean isNull(int column) {
    return lengths[column] == NULL;
  }

  boolean isUnchanged(int column) {
    return lengths[column] == UNCHANGED;
  }

  /** Whether this new row's value is the old row's. */
  boolean keeps(Tuple old, int column) {
    int length = lengths[column];
    if (length < 0 || length != old.lengths[column]) {
      return length == UNCHANGED || length == old.lengths[column];
    }
    int from = old.starts[column];
    return Arrays.equals(
        message, starts[column], starts[column] + length, old.message, from, from + length);
  }

  void copy(int column, TextDecoder decoder) {
    if (isNull(column)) {
      decoder.putNull();
    } else {
      decoder.put(message, starts[column], starts[column] + lengths[column]);
    }
  }
}
