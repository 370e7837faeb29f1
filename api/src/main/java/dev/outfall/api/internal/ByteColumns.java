package dev.outfall.api.internal;

import dev.outfall.api.ColumnType;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Keeps bytes apart from all other values. Text may be Base64, hexadecimal or words, and only the
 * user knows which, so no sink turns one into the other.
 */
@Internal
public final class ByteColumns {
  private ByteColumns() {}

  /**
   * Returns what the user can do, as a sentence without its full stop, if only one of a field and
   * its column is for bytes.
   */
  public static Optional<String> remedy(Field sent, boolean columnHoldsBytes) {
    if ((ColumnType.of(sent) == ColumnType.BINARY) == columnHoldsBytes) {
      return Optional.empty();
    }
    String advice;
    if (!columnHoldsBytes) {
      advice =
          "For a column of UUIDs, add --cast %s=uuid. For one of text, --cast %<s=text stores the bytes as Base64";
    } else if (ColumnType.of(sent) == ColumnType.UUID) {
      advice = "To store the 16 bytes of each UUID, add --cast %s=binary";
    } else {
      advice = "If the values are Base64, decode them with --cast %s=binary";
    }
    return Optional.of(advice.formatted(sent.getName()));
  }
}
