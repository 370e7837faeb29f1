package dev.outfall.jdbc.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WriteMode;

/** Why a database cannot be written by key, in the same words for each. */
public final class KeyRefusals {
  private KeyRefusals() {}

  public static OutfallException noTableToDeleteFrom() {
    return new OutfallException(ErrorCode.NOT_FOUND, "there is no such table to delete from")
        .hint("Name the table with --into.");
  }

  /** Takes the statement that would make the index. */
  public static OutfallException noUniqueIndex(WriteMode mode, String creation) {
    return new OutfallException(
            ErrorCode.CONFLICT, mode + " needs a unique index on the key, and the table has none")
        .hint("Run: " + creation + ";");
  }

  public static OutfallException generated(String column) {
    return new OutfallException(
        ErrorCode.UNSUPPORTED,
        "column \"" + column + "\" is generated there, so rows cannot be matched by it");
  }
}
