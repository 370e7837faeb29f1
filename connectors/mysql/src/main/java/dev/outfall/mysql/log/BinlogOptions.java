package dev.outfall.mysql.log;

import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.jdbc.log.LogFeed;
import dev.outfall.mysql.source.MysqlSource;
import java.util.List;

/** The options of change capture. */
public record BinlogOptions(boolean gtids) {
  private static final Option<Boolean> GTID =
      Option.flag("gtid", "Whether a new cdc pipeline keeps its place by GTIDs, where they are on.")
          .withDefault("true");
  public static final List<Option<?>> ALL = List.of(LogFeed.HEARTBEAT, GTID);

  public static BinlogOptions of(Options options) {
    options.refuseInert(MysqlSource.COLUMN_GRANTS, "the log holds every column");
    return new BinlogOptions(options.get(GTID));
  }
}
