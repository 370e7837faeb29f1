package dev.outfall.jdbc.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;

/**
 * How far a server had come when rows were read from it. Only its database understands the words.
 *
 * @param era changes when its history may have, as with a restart
 */
public record ServerHistory(String era, String place) {
  /** Of a database that cannot tell. */
  public static final ServerHistory UNKNOWN = new ServerHistory("", "");

  /** Makes the refusal to go on with a source that has lost rows which were read. */
  public static OutfallException rewound(TableName table, String reason) {
    return new OutfallException(ErrorCode.CONFLICT, reason + ", as after a restore or a failover")
        .about(table)
        .hint(
            "Going on would miss rows, and the copy may hold the only trace of some. Save what you need of it, empty it, and run outfall reset with the same arguments and --table "
                + table
                + ".");
  }
}
