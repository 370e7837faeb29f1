package dev.outfall.sqlite.sink;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.UniqueKey;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps foreign keys whole. SQLite's own enforcement stays off, so that nothing cascades and tables
 * load in any order. Instead, a key of a replaced table is looked at before and after the run, and
 * any other by its {@link Suspects}.
 */
final class References {
  private final Database database;
  private final List<ForeignKey> keys = new ArrayList<>();
  // Each watched key, and the temporary table of what was already dangling.
  private final Map<ForeignKey, String> watched = new LinkedHashMap<>();
  // Each with the key that it points at.
  private final Map<Suspects, Optional<UniqueKey>> suspects = new LinkedHashMap<>();
  private final Map<ForeignKey, StoredTable> parents = new HashMap<>();

  private record Link(
      String child, int id, String parent, String column, @Nullable String parentColumn) {}

  References(Database database) {
    this.database = database;
    String sql =
        """
        SELECT t.name, k.id, k."table", k."from", k."to"
        FROM main.sqlite_schema AS t, pragma_foreign_key_list(t.name, 'main') AS k
        WHERE t.type = 'table' ORDER BY t.name, k.id, k.seq""";
    Map<List<Object>, List<Link>> byKey = new LinkedHashMap<>();
    for (Link link :
        database.query(
            sql,
            row ->
                new Link(
                    row.getString(1),
                    row.getInt(2),
                    row.getString(3),
                    row.getString(4),
                    row.getString(5)))) {
      byKey.computeIfAbsent(List.of(link.child(), link.id()), id -> new ArrayList<>()).add(link);
    }
    byKey.values().forEach(this::add);
  }

  /**
   * Comes before a table is changed.
   *
   * @param byRow whether {@link #refuseOrphans} will be asked
   */
  void watch(StoredTable table, WriteMode mode, boolean byRow) {
    String name = Sql.quote(table.name());
    for (ForeignKey key : keys) {
      boolean child = key.child().equals(name);
      boolean parent = key.parent().equals(name) && mode != WriteMode.APPEND;
      if (child && (byRow || mode != WriteMode.REPLACE)) {
        watch(new Suspects(key, false));
      }
      if (mode != WriteMode.REPLACE) {
        if (parent) {
          watch(new Suspects(key, true));
        }
      } else if ((child || parent) && !watched.containsKey(key)) {
        String before = "temp." + Sql.quote("_outfall dangling " + key);
        database.execute("CREATE TABLE IF NOT EXISTS " + before + " AS " + dangling(key));
        watched.put(key, before);
      }
    }
  }

  private void watch(Suspects side) {
    side.watch(database);
    StoredTable parent = requireNonNull(parents.get(side.key()));
    suspects.put(side, UniqueKey.find(database, parent, side.key().parentColumns()));
  }

  /**
   * Refuses what was just written to a table if it lacks a parent that the run cannot yet bring.
   */
  void refuseOrphans(String table, Set<String> written) {
    for (Suspects side : suspects.keySet()) {
      ForeignKey key = side.key();
      if (!side.ofParent()
          && key.child().equals(table)
          && !written.contains(key.parent())
          && side.hasNotes(database)) {
        throw new OutfallException(
            ErrorCode.BAD_ROW,
            "its foreign key ("
                + String.join(", ", key.columns())
                + ") points at no row of "
                + key.parent());
      }
    }
  }

  /** Returns the other tables that point at this one, quoted. */
  List<String> children(StoredTable table) {
    String name = Sql.quote(table.name());
    return keys.stream()
        .filter(key -> key.parent().equals(name) && !key.child().equals(name))
        .map(ForeignKey::child)
        .distinct()
        .toList();
  }

  /** Refuses the run if it leaves a reference dangling that did not dangle before. */
  void check() {
    watched.forEach(
        (key, before) ->
            refuseAny(database, key, dangling(key) + " EXCEPT SELECT * FROM " + before));
    watched.clear();
    suspects.forEach((side, parentKey) -> side.check(database, parentKey));
  }

  /** Refuses the first row of a query for a key's dangling values. */
  static void refuseAny(Database database, ForeignKey key, String query) {
    for (String values : database.query(query + " LIMIT 1", row -> describe(key, row))) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "rows of %s with %s would point at a row that %s does not have"
                  .formatted(key.child(), values, key.parent()))
          .hint("Write both tables in one run, or remove those rows first.");
    }
  }

  static String notNull(String row, List<String> columns) {
    return columns.stream()
        .map(name -> row + "." + Sql.quote(name) + " IS NOT NULL")
        .collect(joining(" AND "));
  }

  /** SQLite lets a key name a table or columns that do not exist. Such a key protects nothing. */
  private void add(List<Link> links) {
    StoredTable parent = StoredTable.find(database, links.get(0).parent()).orElse(null);
    if (parent == null) {
      return;
    }
    List<String> named =
        links.stream().flatMap(link -> Stream.ofNullable(link.parentColumn())).toList();
    List<String> parentColumns = named.isEmpty() ? parent.key() : named;
    List<String> known = parent.columnNames().stream().map(Database::fold).toList();
    if (parentColumns.size() == links.size()
        && parentColumns.stream().map(Database::fold).allMatch(known::contains)) {
      List<String> columns = links.stream().map(Link::column).toList();
      ForeignKey key =
          new ForeignKey(
              Sql.quote(links.get(0).child()), columns, Sql.quote(parent.name()), parentColumns);
      keys.add(key);
      parents.put(key, parent);
    }
  }

  /** The plus signs leave the comparison to the parent's affinity, as SQLite's own check does. */
  private static String dangling(ForeignKey key) {
    return "SELECT DISTINCT %s FROM main.%s AS c LEFT JOIN main.%s AS p ON %s WHERE p.%s IS NULL AND %s"
        .formatted(
            Sql.list("+c.", key.columns()),
            key.child(),
            key.parent(),
            Sql.equal("p", key.parentColumns(), "+c", key.columns()),
            Sql.quote(key.parentColumns().get(0)),
            notNull("c", key.columns()));
  }

  private static String describe(ForeignKey key, ResultSet row) throws SQLException {
    StringJoiner values = new StringJoiner(", ");
    for (int i = 0; i < key.columns().size(); i++) {
      values.add(key.columns().get(i) + "=" + row.getString(i + 1));
    }
    return values.toString();
  }
}
