package dev.outfall.bigtable;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.EncodedBuffer;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.Predicate;

/**
 * The form in which a change to one row is buffered and saved, and a cursor over it.
 *
 * <p>It is a version, the change's time and the row key; then for each step its kind, family,
 * qualifier, time and value. Times are milliseconds.
 */
final class Steps {
  /** As the time of a step, it stands for that of its change. */
  static final long NO_TIME = -1;

  static final byte[] NOTHING = {};

  private static final byte VERSION = 1;
  private static final int TIME_AT = 1;
  private static final int KEY_AT = TIME_AT + Long.BYTES + Integer.BYTES;
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
  private static final Kind[] KINDS = Kind.values();

  Kind kind = Kind.SET;
  String family = "";
  int qualifierAt;
  int qualifierLength;
  long time;
  int valueAt;
  int valueLength;

  private byte[] familyBytes = NOTHING;
  private byte[] data = NOTHING;
  private int at;

  /** What a step does. Its code is stored. */
  enum Kind {
    SET(0),
    /** Its value is a long. */
    ADD(1),
    MERGE(2),
    DELETE_COLUMN(3),
    /** Its time is the end of the range, and its value the start. */
    DELETE_RANGE(4),
    DELETE_FAMILY(5),
    DELETE_ROW(6),
    TRUNCATE(7),
    /** Its value is a RowFilter. The steps up to {@link #OTHERWISE} are for a match. */
    CONDITION(8),
    OTHERWISE(9);

    private final int code;

    Kind(int code) {
      this.code = code;
    }

    boolean aggregates() {
      return this == ADD || this == MERGE;
    }
  }

  /** Begins a change. The row key comes next, and then {@link #end}. */
  static int begin(EncodedBuffer out, long millis) {
    out.putByte(VERSION);
    out.putLong(millis);
    return out.claim(Integer.BYTES);
  }

  /** Begins a step. Its value comes next, and then {@link #end}. */
  static int step(EncodedBuffer out, Kind kind, String family, byte[] qualifier, long millis) {
    out.putByte(kind.code);
    out.putByte(family.length());
    for (int i = 0; i < family.length(); i++) {
      out.putByte(family.charAt(i));
    }
    out.putInt(qualifier.length);
    out.put(qualifier, 0, qualifier.length);
    out.putLong(millis);
    return out.claim(Integer.BYTES);
  }

  /** Ends a key or a value, given what began it, and returns its length. */
  static int end(EncodedBuffer out, int begun) {
    int length = out.size() - begun - Integer.BYTES;
    INT.set(out.array(), begun, length);
    return length;
  }

  static byte[] copyOf(EncodedBuffer out) {
    return Arrays.copyOf(out.array(), out.size());
  }

  static long timeOf(byte[] change) {
    return (long) LONG.get(change, TIME_AT);
  }

  static void setTime(byte[] change, long millis) {
    LONG.set(change, TIME_AT, millis);
  }

  /** Returns where the row key ends, and the steps begin. */
  static int endOfKey(byte[] change) {
    return KEY_AT + (int) INT.get(change, KEY_AT - Integer.BYTES);
  }

  static byte[] keyOf(byte[] change) {
    return Arrays.copyOfRange(change, KEY_AT, endOfKey(change));
  }

  /** Returns the row key with a character for each byte. */
  static String orderOf(byte[] change) {
    return new String(change, KEY_AT, endOfKey(change) - KEY_AT, ISO_8859_1);
  }

  /** Moves to before the first step of a change. */
  Steps over(byte[] change) {
    if (change[0] != VERSION) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "a saved mutation has the format " + change[0])
          .hint("Restore the job with the version of Outfall that saved it.");
    }
    data = change;
    at = endOfKey(change);
    return this;
  }

  /** Moves to the next step, if there is one. */
  boolean next() {
    if (at == data.length) {
      return false;
    }
    kind = KINDS[data[at]];
    int familyAt = at + 2;
    int familyEnd = familyAt + data[at + 1];
    if (!Arrays.equals(data, familyAt, familyEnd, familyBytes, 0, familyBytes.length)) {
      familyBytes = Arrays.copyOfRange(data, familyAt, familyEnd);
      family = new String(familyBytes, US_ASCII);
    }
    qualifierLength = (int) INT.get(data, familyEnd);
    qualifierAt = familyEnd + Integer.BYTES;
    time = (long) LONG.get(data, qualifierAt + qualifierLength);
    valueAt = qualifierAt + qualifierLength + Long.BYTES + Integer.BYTES;
    valueLength = (int) INT.get(data, valueAt - Integer.BYTES);
    at = valueAt + valueLength;
    return true;
  }

  /** Moves to the next step of a kind that is sought, if there is one. */
  boolean find(Predicate<Kind> sought) {
    while (next()) {
      if (sought.test(kind)) {
        return true;
      }
    }
    return false;
  }

  long longValue() {
    return (long) LONG.get(data, valueAt);
  }
}
