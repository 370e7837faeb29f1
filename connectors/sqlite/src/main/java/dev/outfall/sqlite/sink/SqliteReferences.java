package dev.outfall.sqlite.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.jdbc.write.References;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The foreign keys of a file. SQLite's own enforcement stays off, so that nothing cascades. */
final class SqliteReferences extends References {
  private static final String LINKS =
      """
      SELECT t.name, k.id, k."table", k."from", k."to"
      FROM main.sqlite_schema AS t, pragma_foreign_key_list(t.name, 'main') AS k
      WHERE t.type = 'table' ORDER BY t.name, k.id, k.seq""";

  private final Database database;
  // Each with the key that it points at.
  private final Map<ForeignKey, UniqueKey> keys;

  private SqliteReferences(Database database, Map<ForeignKey, UniqueKey> keys, boolean namesRows) {
    super(database, List.copyOf(keys.keySet()), namesRows);
    this.database = database;
    this.keys = keys;
  }

  static SqliteReferences of(Database database, boolean namesRows) {
    Map<ForeignKey, UniqueKey> keys = new LinkedHashMap<>();
    Map<List<String>, List<List<String>>> byKey =
        database.query(LINKS, Session::texts).stream()
            .collect(
                Collectors.groupingBy(
                    link -> link.subList(0, 3), LinkedHashMap::new, Collectors.toList()));
    // SQLite lets a key name a table or columns that do not exist. Such a key protects nothing.
    byKey.forEach(
        (names, links) -> {
          for (StoredTable parent : StoredTable.find(database, names.get(2)).stream().toList()) {
            List<String> named =
                links.stream().flatMap(link -> Stream.ofNullable(link.get(4))).toList();
            List<String> found =
                (named.isEmpty() ? parent.key() : named)
                    .stream()
                        .flatMap(name -> parent.column(name).stream())
                        .map(StoredColumn::name)
                        .toList();
            if (found.size() == links.size()) {
              List<String> columns = links.stream().map(link -> link.get(3)).toList();
              keys.put(
                  new ForeignKey(Sql.quote(names.get(0)), columns, Sql.quote(parent.name()), found),
                  UniqueKey.on(database, parent, found));
            }
          }
        });
    return new SqliteReferences(database, keys, namesRows);
  }

  @Override
  protected void createLike(String name, String table, List<String> columns) {
    database.execute(
        "CREATE TEMP TABLE IF NOT EXISTS %s AS SELECT %s FROM main.%s WHERE 0"
            .formatted(name, Sql.list(columns), table));
  }

  /** The plus leaves the comparison to the parent's affinity, as SQLite's own check does. */
  @Override
  protected String pointsAt(ForeignKey key, int column, String child, String parent) {
    UniqueKey unique = requireNonNull(keys.get(key));
    return parent + " = +" + child + unique.collate(key.parentColumns().get(column));
  }

  @Override
  protected String isNoted(ForeignKey key, int column, String child, String note) {
    UniqueKey unique = requireNonNull(keys.get(key));
    return note + " = " + child + unique.collate(key.parentColumns().get(column));
  }
}
