package dev.outfall.duckdb;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.CreateTable;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.jdbc.sink.Redefinition;
import dev.outfall.jdbc.sink.SinkColumn;
import dev.outfall.jdbc.write.StagedRows;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes tables anew within a transaction, with their rows, indexes and comments. DuckDB alters no
 * table that has an index or has just lost rows, and it checks foreign keys against rows that the
 * transaction has already deleted. So the keys among a run's tables come off until it has written.
 */
final class Rebuild {
  private static final String KEYS =
      "SELECT %s, constraint_column_names, %s || '.' || %s, referenced_column_names FROM duckdb_constraints() c WHERE constraint_type = 'FOREIGN KEY' AND %s"
          .formatted(
              DuckdbTable.NAME,
              DuckdbTable.quoted("schema_name"),
              DuckdbTable.quoted(
                  "(SELECT t.table_name FROM duckdb_tables() t WHERE t.schema_oid = c.schema_oid AND lower(t.table_name) = lower(referenced_table))"),
              DuckdbTable.HERE);
  private static final String COMMENTS =
      """
      SELECT sql || coalesce('''' || replace(comment, '''', '''''') || '''', '') FROM (
        SELECT 1 AS step, database_name, schema_name, table_name, sql, NULL AS comment FROM duckdb_indexes()
        UNION ALL SELECT 2, database_name, schema_name, table_name, 'COMMENT ON TABLE ' || %1$s || ' IS ', comment FROM duckdb_tables()
        UNION ALL SELECT 2, database_name, schema_name, table_name, 'COMMENT ON COLUMN ' || %1$s || '.' || %2$s || ' IS ', comment FROM duckdb_columns()
        UNION ALL SELECT 2, database_name, schema_name, table_name, 'COMMENT ON INDEX ' || %3$s || '.' || %4$s || ' IS ', comment FROM duckdb_indexes())
      WHERE %5$s AND %1$s = ? AND (step = 1 OR comment IS NOT NULL) ORDER BY step"""
          .formatted(
              DuckdbTable.NAME,
              DuckdbTable.quoted("column_name"),
              DuckdbTable.quoted("schema_name"),
              DuckdbTable.quoted("index_name"),
              DuckdbTable.HERE);

  private final Session session;
  // The keys that this transaction has taken off.
  final Set<ForeignKey> suspended = new LinkedHashSet<>();
  private @Nullable List<ForeignKey> all;

  Rebuild(Session session) {
    this.session = session;
  }

  /** Returns the foreign keys that are in force. */
  List<ForeignKey> keys() {
    all =
        all != null
            ? all
            : session.query(
                KEYS,
                row ->
                    new ForeignKey(
                        row.getString(1),
                        DuckdbTable.names(row, 2),
                        row.getString(3),
                        DuckdbTable.names(row, 4)));
    return all.stream().filter(key -> !suspended.contains(key)).toList();
  }

  /** Takes off the keys of a table, and of all that are tied to it. */
  void suspend(String table) {
    List<String> tied = parentsFirst(Set.of(table), keys());
    if (suspended.addAll(keys().stream().filter(key -> tied.contains(key.child())).toList())) {
      remake(tied, (name, definition) -> definition);
    }
  }

  /** Puts the keys back, and so checks them. */
  void restore() {
    Set<String> children = suspended.stream().map(ForeignKey::child).collect(toSet());
    remake(
        parentsFirst(children, suspended),
        (name, definition) ->
            definition.add(
                definition.parts().size(),
                suspended.stream()
                    .filter(key -> key.child().equals(name))
                    .map(
                        key ->
                            "FOREIGN KEY (%s) REFERENCES %s (%s)"
                                .formatted(
                                    Sql.list(key.columns()),
                                    key.parent(),
                                    Sql.list(key.parentColumns())))
                    .toList()));
    forget();
  }

  void forget() {
    suspended.clear();
    all = null;
  }

  /** Renames columns, for which a table's indexes must come off. */
  void rename(String table, Redefinition wanted) {
    String sql =
        "SELECT %s || '.' || %s, sql FROM duckdb_indexes() WHERE %s AND %s = ?"
            .formatted(
                DuckdbTable.quoted("schema_name"),
                DuckdbTable.quoted("index_name"),
                DuckdbTable.HERE,
                DuckdbTable.NAME);
    List<List<String>> indexes = session.query(sql, Session::texts, table);
    indexes.forEach(index -> session.execute("DROP INDEX " + index.get(0)));
    remake(List.of(table), (name, definition) -> definition);
    wanted.renames(table).forEach(session::execute);
    BiFunction<String, List<String>, List<String>> renamed =
        (owner, names) ->
            names.stream()
                .map(name -> owner.equals(table) ? wanted.renamed().getOrDefault(name, name) : name)
                .toList();
    for (ForeignKey key : List.copyOf(suspended)) {
      suspended.remove(key);
      suspended.add(
          new ForeignKey(
              key.child(),
              renamed.apply(key.child(), key.columns()),
              key.parent(),
              renamed.apply(key.parent(), key.parentColumns())));
    }
    all = null;
    indexes.forEach(index -> session.execute(renamedIn(index.get(1), wanted.renamed())));
  }

  void remake(String table, CreateTable definition) {
    remake(List.of(table), (name, own) -> definition);
  }

  /** Takes the tables in the order in which they can be made. */
  private void remake(List<String> tables, BiFunction<String, CreateTable, CreateTable> change) {
    Deque<String> drops = new ArrayDeque<>();
    List<String> makes = new ArrayList<>();
    List<Runnable> fills = new ArrayList<>();
    for (String name : tables) {
      DuckdbTable table = DuckdbTable.describe(session, name);
      // A key that points at its own table is printed as nothing.
      List<String> parts =
          change.apply(name, table.statement()).parts().stream()
              .filter(SqlText::hasMore)
              .map(SqlText::text)
              .toList();
      String aside = "temp.main." + StagedRows.SCRATCH + drops.size();
      String columns =
          Sql.list(
              table.columns().stream().filter(c -> !c.generated()).map(SinkColumn::name).toList());
      session.execute("CREATE TEMP TABLE %s AS SELECT %s FROM %s".formatted(aside, columns, name));
      drops.push("DROP TABLE " + name);
      makes.add("CREATE TABLE %s (%s)".formatted(name, String.join(", ", parts)));
      makes.addAll(session.strings(COMMENTS, name));
      boolean keyed = parts.stream().anyMatch(part -> part.startsWith("FOREIGN KEY"));
      fills.add(() -> fill(name, columns, aside, keyed));
    }
    Stream.of(drops, makes).flatMap(Collection::stream).forEach(session::execute);
    fills.forEach(Runnable::run);
  }

  /** A statement's rows cannot point at each other, so those of a tree go in level by level. */
  private void fill(String table, String columns, String aside, boolean keyed) {
    String ready =
        suspended.stream()
            .filter(key -> keyed && key.child().equals(table) && key.parent().equals(table))
            .map(
                key ->
                    "(NOT (%s) OR EXISTS (FROM %s p WHERE %s))"
                        .formatted(
                            Sql.allSet("c", key.columns()),
                            table,
                            Sql.equal("p", key.parentColumns(), "c", key.columns())))
            .collect(joining(" AND "));
    String move = "INSERT INTO " + table + " (" + columns + ") FROM " + aside;
    for (boolean more = !ready.isEmpty(); more; ) {
      String rows = " FROM " + aside + " c WHERE " + ready;
      session.execute("CREATE TEMP TABLE " + aside + "_level AS" + rows);
      more = session.update("DELETE" + rows) > 0;
      session.execute(move + "_level; DROP TABLE " + aside + "_level");
    }
    session.execute(move + "; DROP TABLE " + aside);
  }

  /** Returns an index's statement with the new names of its columns. */
  private static String renamedIn(String index, Map<String, String> names) {
    SqlText sql = Lexer.STANDARD.read(index);
    sql.upTo("(");
    return sql.respelled(
        token ->
            Optional.ofNullable(names.get(SqlText.unquote(token)))
                .filter(name -> !SqlText.isText(token) && !sql.sees("("))
                .map(Sql::quote));
  }

  /** Returns some tables and all that keys tie to them. DuckDB's keys can form no ring. */
  private static List<String> parentsFirst(Set<String> some, Collection<ForeignKey> keys) {
    List<String> tied = new ArrayList<>(some);
    for (int i = 0; i < tied.size(); i++) {
      for (ForeignKey key : keys) {
        List<String> ends = List.of(key.parent(), key.child());
        if (ends.contains(tied.get(i))) {
          ends.stream().filter(end -> !tied.contains(end)).forEach(tied::add);
        }
      }
    }
    tied.sort(Comparator.comparingInt(table -> depth(table, keys)));
    return tied;
  }

  private static int depth(String table, Collection<ForeignKey> keys) {
    return keys.stream()
        .filter(key -> key.child().equals(table) && !key.parent().equals(table))
        .mapToInt(key -> 1 + depth(key.parent(), keys))
        .max()
        .orElse(0);
  }
}
