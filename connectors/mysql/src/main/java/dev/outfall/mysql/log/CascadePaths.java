package dev.outfall.mysql.log;

import dev.outfall.api.Cascade;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Finds the ways by which a delete reaches captured tables, for a destination to follow. It knows
 * only foreign keys of one column of integers, among captured tables and without a ring.
 */
final class CascadePaths {
  private final CapturedTables tables;
  private final Function<CapturedTable, List<ActingKey>> keys;
  private final List<Path> found = new ArrayList<>();

  /** Has the tables and the foreign keys from a child of the deleted rows on. */
  record Path(List<CapturedTable> tables, List<Cascade.Link> links, boolean setsNull) {}

  private CascadePaths(CapturedTables tables, Function<CapturedTable, List<ActingKey>> keys) {
    this.tables = tables;
    this.keys = keys;
  }

  /** Returns the longest first, since each needs the rows of those that it extends. */
  static Optional<List<Path>> from(
      String database,
      String table,
      CapturedTables tables,
      Function<CapturedTable, List<ActingKey>> keys) {
    CascadePaths paths = new CascadePaths(tables, keys);
    boolean known = paths.extend(database, table, new Path(List.of(), List.of(), false));
    paths.found.sort(Comparator.comparingInt(path -> -path.links.size()));
    return known ? Optional.of(paths.found) : Optional.empty();
  }

  private boolean extend(String database, String parent, Path before) {
    for (CapturedTable child : tables.all()) {
      for (ActingKey key : keys.apply(child)) {
        if (key.onDelete() == ActingKey.Action.NONE
            || !tables.isSame(key.database(), database)
            || !tables.isSame(key.parent(), parent)) {
          continue;
        }
        Optional<String> column = integer(child, key.columns());
        Optional<String> referenced =
            before.tables.isEmpty()
                ? Optional.of(key.referenced().get(0))
                : integer(before.tables.get(before.tables.size() - 1), key.referenced());
        boolean setsNull = key.onDelete() == ActingKey.Action.SET_NULL;
        if (column.isEmpty()
            || referenced.isEmpty()
            || child.isGone()
            || before.tables.contains(child)
            || (before.tables.isEmpty() && child.equals(tables.known(database, parent)))
            || (setsNull && (key.feeds() || isReferenced(child, key)))) {
          return false;
        }
        Path path =
            new Path(
                with(before.tables, child),
                with(before.links, new Cascade.Link(child.name, column.get(), referenced.get())),
                setsNull);
        found.add(path);
        if (!setsNull && !extend(tables.database(), child.name.name(), path)) {
          return false;
        }
      }
    }
    return true;
  }

  private boolean isReferenced(CapturedTable table, ActingKey own) {
    return tables.all().stream()
        .flatMap(other -> keys.apply(other).stream())
        .anyMatch(
            key ->
                tables.isSame(key.parent(), table.name.name())
                    && key.referenced().containsAll(own.columns()));
  }

  private static Optional<String> integer(CapturedTable table, List<String> names) {
    return MysqlColumn.find(table.columns(), names.get(0))
        .filter(column -> names.size() == 1 && column.type().kind().family == Kind.Family.INTEGER)
        .map(MysqlColumn::name);
  }

  private static <T> List<T> with(List<T> list, T more) {
    return Stream.concat(list.stream(), Stream.of(more)).toList();
  }
}
