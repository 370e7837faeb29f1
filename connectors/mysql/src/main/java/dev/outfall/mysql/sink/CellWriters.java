package dev.outfall.mysql.sink;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.write.Target;
import dev.outfall.mysql.catalog.StoredTable;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Chooses the {@link CellWriter} of each column, and warns once of what it cannot keep. */
final class CellWriters {
  private final SinkContext context;
  private final boolean mariadb;
  private final Set<String> warned = ConcurrentHashMap.newKeySet();

  CellWriters(SinkContext context, boolean mariadb) {
    this.context = context;
    this.mariadb = mariadb;
  }

  CellWriter of(TableName table, Target.Pair<StoredTable.Attribute> pair) {
    String warning =
        table + "." + pair.column().name() + " holds -0.0, which the server stores as 0.";
    return CellWriter.of(
        pair.field(),
        pair.column().type(),
        mariadb,
        () -> {
          if (warned.add(warning)) {
            context.warn(warning);
          }
        });
  }
}
