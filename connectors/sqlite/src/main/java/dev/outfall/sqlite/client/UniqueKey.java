package dev.outfall.sqlite.client;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Columns that a table keeps unique, by an index or as its row id.
 *
 * @param collations that under which each column is compared
 */
public record UniqueKey(List<String> columns, List<String> collations) {
  private static final String BINARY = "BINARY";

  /** Finds the key that is on exactly these columns, in any order, and for all rows. */
  public static Optional<UniqueKey> find(
      Database database, StoredTable table, List<String> columns) {
    List<String> wanted = columns.stream().map(Database::fold).toList();
    if (table.keyIsRowId(database) && wanted.equals(List.of(Database.fold(table.key().get(0))))) {
      return Optional.of(new UniqueKey(columns, List.of(BINARY)));
    }
    String indexes =
        "SELECT name FROM pragma_index_list(?, 'main') WHERE \"unique\" AND NOT partial";
    for (String index : database.query(indexes, row -> row.getString(1), table.name())) {
      // An expression has no name.
      List<Map.Entry<String, String>> parts =
          database.query(
              "SELECT ifnull(name, char(0)), upper(coll) FROM pragma_index_xinfo(?, 'main') WHERE key",
              row -> Map.entry(Database.fold(row.getString(1)), row.getString(2)),
              index);
      List<String> names = parts.stream().map(Map.Entry::getKey).toList();
      if (names.size() == wanted.size() && names.containsAll(wanted)) {
        List<String> collations =
            wanted.stream().map(name -> parts.get(names.indexOf(name)).getValue()).toList();
        return Optional.of(new UniqueKey(columns, collations));
      }
    }
    return Optional.empty();
  }

  public static UniqueKey require(Database database, StoredTable table, List<String> columns) {
    String index = Sql.quote(table.name() + "_" + String.join("_", columns) + "_key");
    return find(database, table, columns)
        .orElseThrow(
            () ->
                new OutfallException(
                        ErrorCode.CONFLICT,
                        "the table has no unique index on exactly the key, "
                            + String.join(", ", columns))
                    .hint(
                        "Name its own key with --key, or add one: CREATE UNIQUE INDEX %s ON %s (%s);"
                            .formatted(index, Sql.quote(table.name()), Sql.list(columns))));
  }

  /** Whether two values that the column takes for equal are the same. */
  public boolean isExact(int column) {
    return collations.get(column).equals(BINARY);
  }

  public String collate(int column) {
    return " COLLATE " + Sql.quote(collations.get(column));
  }
}
