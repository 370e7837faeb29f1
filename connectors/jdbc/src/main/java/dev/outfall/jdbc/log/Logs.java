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

  /** The same, where the source has lost changes that were copied. */
  public static OutfallException rewound(String reason) {
    return new OutfallException(ErrorCode.CONFLICT, reason + ", as after a restore or a failover")
        .hint(
            "Going on would lose changes, and the copy may hold the only trace of some. Save what you"
                + " need of it, run outfall reset with the same arguments and --all, and run again.");
  }
}
