package dev.outfall.jdbc.sink;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.Cascade;
import dev.outfall.api.TableName;
import java.util.function.Function;

/** Spells a {@link Cascade} as one statement. */
public final class CascadeSql {
  private CascadeSql() {}

  public static String of(Cascade cascade, Function<TableName, SinkTable<?>> tables) {
    String keys = cascade.keys().stream().map(String::valueOf).collect(joining(", "));
    String rows = "";
    SinkTable<?> table = null;
    for (Cascade.Link link : cascade.path()) {
      keys =
          table == null
              ? keys
              : "SELECT " + column(table, link.referenced()) + " FROM " + table.ownRows() + rows;
      table = tables.apply(link.table());
      rows = " WHERE " + column(table, link.column()) + " IN (" + keys + ")";
    }
    String name = requireNonNull(table).ownRows();
    if (!cascade.setsNull()) {
      return "DELETE FROM " + name + rows;
    }
    // At the source, a foreign key's action leaves these as they are.
    String spared =
        table.columns().stream()
            .filter(SinkColumn::stampsUpdates)
            .map(column -> ", " + column.sql() + " = " + column.sql())
            .collect(joining());
    return "UPDATE %s SET %s = NULL%s%s"
        .formatted(name, column(table, cascade.last().column()), spared, rows);
  }

  private static String column(SinkTable<?> table, String name) {
    return table.column(name).orElseThrow().sql();
  }
}
