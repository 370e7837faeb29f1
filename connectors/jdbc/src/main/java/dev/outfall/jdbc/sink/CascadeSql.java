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
    return cascade.setsNull()
        ? "UPDATE " + name + " SET " + column(table, cascade.last().column()) + " = NULL" + rows
        : "DELETE FROM " + name + rows;
  }

  private static String column(SinkTable<?> table, String name) {
    return table.column(name).orElseThrow().sql();
  }
}
