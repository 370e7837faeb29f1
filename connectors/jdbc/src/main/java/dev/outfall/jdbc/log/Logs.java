package dev.outfall.jdbc.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.util.List;

/** What the readers of all databases' logs have in common. */
public final class Logs {

  private Logs() {}

  /** Makes the refusal to go on when changes may be missing. */
  public static OutfallException broken(String reason) {
    return new OutfallException(ErrorCode.CONFLICT, reason)
        .hint(
            "Going on would lose changes. To resync, run outfall reset with the same arguments and"
                + " --all, and then run again.");
  }

  public static OutfallException noTables() {
    return new OutfallException(ErrorCode.NOT_FOUND, "it has no tables")
        .hint("Create one, and run again.");
  }

  /** Changes come row by row, so two rows that share a key even for a moment would become one. */
  public static OutfallException keyNotUnique(TableName table, List<String> key) {
    String columns = String.join(", ", key);
    return new OutfallException(
            ErrorCode.CONFLICT,
            "no unique index holds the key " + columns + ", so rows that share it would be lost")
        .about(table)
        .hint("Create a unique index on (" + columns + ") at the source, or leave out --key.");
  }

  /** Copies a row's values before an update, which may be the one that mends a bad value. */
  public static void ifReadable(Runnable copy) {
    try {
      copy.run();
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      }
    }
  }
}
