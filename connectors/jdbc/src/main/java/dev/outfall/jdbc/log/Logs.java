package dev.outfall.jdbc.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;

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
}
