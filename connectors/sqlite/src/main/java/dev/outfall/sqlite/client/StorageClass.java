package dev.outfall.sqlite.client;

import dev.outfall.api.FieldNote;
import java.math.BigInteger;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The kinds of value that SQLite stores, in the order of its type codes. */
public enum StorageClass {
  INTEGER,
  REAL,
  TEXT,
  BLOB,
  NULL;

  /**
   * Lists the classes that were merged into a column's type and can be told apart again by their
   * values, so that a copy from SQLite to SQLite restores them.
   */
  public static final FieldNote MERGED = new FieldNote("sqlite.merged");

  private static final List<StorageClass> BY_CODE = List.of(values());
  private static final Pattern WHOLE = Pattern.compile("0|-?[1-9][0-9]{0,18}");
  private static final Pattern FRACTION =
      Pattern.compile("-?(Infinity|[0-9]{1,20}\\.[0-9]{1,20}(E-?[0-9]{1,3})?)");
  private static final Pattern BYTES = Pattern.compile("X'[0-9A-F]*+'");

  public static StorageClass of(int code) {
    return BY_CODE.get(code - 1);
  }

  public static String literal(byte[] blob) {
    return "X'" + HexFormat.of().withUpperCase().formatHex(blob) + "'";
  }

  /** Returns the value of this class that is written as exactly this text, if there is one. */
  public @Nullable Object parse(String text) {
    if (this == INTEGER && WHOLE.matcher(text).matches()) {
      BigInteger value = new BigInteger(text);
      return value.bitLength() < Long.SIZE ? Long.valueOf(value.longValue()) : null;
    }
    if (this == REAL && FRACTION.matcher(text).matches()) {
      Double value = Double.valueOf(text);
      return Numbers.text(value).equals(text) ? value : null;
    }
    if (this == BLOB && text.length() % 2 == 1 && BYTES.matcher(text).matches()) {
      return HexFormat.of().parseHex(text, 2, text.length() - 1);
    }
    return null;
  }
}
