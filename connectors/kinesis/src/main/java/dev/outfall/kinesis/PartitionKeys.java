package dev.outfall.kinesis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Column;
import dev.outfall.formats.ValueText;
import java.util.HexFormat;
import java.util.StringJoiner;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Makes partition keys, which have 1 to 256 characters. */
final class PartitionKeys {
  static final int LONGEST = 256;

  private static final int RANDOM_LENGTH = 8;

  private PartitionKeys() {}

  /** Joins the values' text with commas. Rows that share a result only share a shard. */
  static String of(Column[] columns, int row) {
    if (columns.length == 1) {
      return text(columns[0], row);
    }
    StringJoiner key = new StringJoiner(",");
    for (Column column : columns) {
      key.add(text(column, row));
    }
    return key.toString();
  }

  static boolean fits(String key) {
    return !key.isEmpty() && key.length() <= LONGEST;
  }

  /** Returns the key, or a digest of one that Kinesis would not take. */
  static String fitted(String key) {
    return fits(key) ? key : RecordIds.hex(RecordIds.newDigest().digest(key.getBytes(UTF_8)));
  }

  /** Returns a key for a row without one, which spreads such rows over all shards. */
  static String any(RandomGenerator random) {
    return HexFormat.of().toHexDigits(random.nextInt());
  }

  /** Returns a key's size as UTF-8, or that of the one that {@link #any} will give. */
  static int bytesOf(@Nullable String key) {
    if (key == null) {
      return RANDOM_LENGTH;
    }
    for (int i = 0; i < key.length(); i++) {
      if (key.charAt(i) >= 0x80) {
        return key.getBytes(UTF_8).length;
      }
    }
    return key.length();
  }

  private static String text(Column column, int row) {
    return column.isNull(row) ? "null" : ValueText.of(column, row);
  }
}
