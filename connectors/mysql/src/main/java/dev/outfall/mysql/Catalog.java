package dev.outfall.mysql;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Selection;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Lists and describes the tables of the session's database. */
record Catalog(MysqlSession session) {
  private static final String TABLES =
      """
      SELECT table_name, table_type, engine, table_rows, data_length FROM information_schema.tables
      WHERE table_schema = DATABASE()""";
  private static final String COLUMNS =
      """
      SELECT table_name, column_name, column_type, is_nullable, collation_name
      FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name IN (%s)
      ORDER BY ordinal_position""";
  private static final String UNIQUE =
      """
      SELECT table_name, index_name, column_name FROM information_schema.statistics
      WHERE table_schema = DATABASE() AND table_name IN (%s) AND non_unique = 0
      ORDER BY seq_in_index""";
  // MariaDB's JSON is long text with this check.
  private static final String CHECKS =
      """
      SELECT table_name, check_clause FROM information_schema.check_constraints
      WHERE constraint_schema = DATABASE() AND table_name IN (%s)""";
  private static final String PRIMARY = "PRIMARY";

  /**
   * A table or a view.
   *
   * @param sort as the catalog names it, such as {@code BASE TABLE}
   * @param rows an estimate, like the bytes
   */
  record Listed(TableName name, String sort, String engine, long rows, long bytes) {
    boolean isTable() {
      return sort.equals("BASE TABLE") || isVersioned();
    }

    boolean isVersioned() {
      return sort.equals("SYSTEM VERSIONED");
    }

    boolean hasSnapshots() {
      return engine.equalsIgnoreCase("InnoDB") || engine.equalsIgnoreCase("RocksDB");
    }

    String sql() {
      return Sql.quote(name.name());
    }
  }

  /** Has the columns of each unique index, by the index's name. */
  record Table(Listed listed, List<MysqlColumn> columns, Map<String, List<String>> unique) {
    TableName name() {
      return listed.name;
    }

    List<String> key() {
      return unique.getOrDefault(PRIMARY, List.of());
    }
  }

  List<Listed> all() {
    return list("");
  }

  List<Listed> pick(Selection selection) {
    Map<TableName, Listed> all = new LinkedHashMap<>();
    all().forEach(table -> all.put(table.name, table));
    Map<Boolean, List<TableName>> sorts =
        all.keySet().stream()
            .collect(Collectors.partitioningBy(name -> requireNonNull(all.get(name)).isTable()));
    return selection
        .pick(requireNonNull(sorts.get(true)), requireNonNull(sorts.get(false)))
        .stream()
        .map(all::get)
        .toList();
  }

  Optional<Table> find(TableName name) {
    List<Listed> found =
        list(" AND table_name = " + Sql.literal(name.name())).stream()
            .filter(table -> table.name.equals(name) && table.isTable())
            .toList();
    return describeExisting(found).stream().findFirst();
  }

  List<Table> describe(List<Listed> tables) {
    List<Table> found = describeExisting(tables);
    if (found.size() < tables.size()) {
      throw new OutfallException(ErrorCode.NOT_FOUND, "a table was dropped, or a view is invalid")
          .hint("Run again, or pick the others with --table.");
    }
    return found;
  }

  private List<Listed> list(String condition) {
    if (!session.mariadb()) {
      // Estimates are a day old otherwise. The comment hides this from MySQL 5.7.
      session.execute("SET /*!80000 information_schema_stats_expiry = 0, */ @outfall = 0");
    }
    return session
        .query(
            TABLES + condition,
            row ->
                new Listed(
                    TableName.of(row.getString(1)),
                    row.getString(2),
                    Objects.toString(row.getString(3), ""),
                    row.getLong(4),
                    row.getLong(5)))
        .stream()
        .sorted(Comparator.comparing(table -> table.name.name()))
        .toList();
  }

  private List<Table> describeExisting(List<Listed> tables) {
    if (tables.isEmpty()) {
      return List.of();
    }
    String names = tables.stream().map(t -> Sql.literal(t.name.name())).collect(joining(", "));
    Map<String, List<String[]>> columns = byTable(COLUMNS.formatted(names));
    Map<String, List<String[]>> indexes = byTable(UNIQUE.formatted(names));
    Map<String, List<String[]>> checks =
        session.mariadb() ? byTable(CHECKS.formatted(names)) : Map.of();
    List<Table> found = new ArrayList<>();
    for (Listed table : tables) {
      String name = table.name.name();
      Set<String> clauses =
          checks.getOrDefault(name, List.of()).stream().map(row -> row[1]).collect(toSet());
      List<MysqlColumn> own =
          columns.getOrDefault(name, List.of()).stream()
              .map(row -> column(table.name, row, clauses))
              .toList();
      Map<String, List<String>> unique = new HashMap<>();
      for (String[] row : indexes.getOrDefault(name, List.of())) {
        List<String> parts = unique.computeIfAbsent(row[1], unused -> new ArrayList<>());
        // The key of a versioned table ends with a column that is hidden.
        if (!table.isVersioned() || MysqlColumn.find(own, row[2]).isPresent()) {
          parts.add(row[2]);
        }
      }
      if (!own.isEmpty()) {
        found.add(new Table(table, own, unique));
      }
    }
    return found;
  }

  private static MysqlColumn column(TableName table, String[] row, Set<String> checks) {
    String name = row[1];
    MysqlType type =
        Declared.parse(row[2])
            .map(MysqlType::of)
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.UNSUPPORTED,
                            "column \"" + name + "\" has the unknown type " + row[2])
                        .hint("Read the table through --query, with a cast.")
                        .about(table));
    if (type.kind() == Kind.LONGTEXT
        && row[4].startsWith("utf8")
        && (checks.contains("json_valid(" + Sql.quote(name) + ")")
            || checks.contains("json_valid(`" + name.replace("`", "``") + "`)"))) {
      type = MysqlType.of(Kind.JSON, 0);
    }
    return new MysqlColumn(name, type.asListed().collated(row[4]), row[3].equals("YES"));
  }

  /** Groups here, since the catalog may compare names in any case. NULL comes as empty text. */
  private Map<String, List<String[]>> byTable(String sql) {
    Session.RowReader<String[]> reader =
        row -> {
          String[] values = new String[row.getMetaData().getColumnCount()];
          for (int i = 0; i < values.length; i++) {
            values[i] = Objects.toString(row.getString(i + 1), "");
          }
          return values;
        };
    return session.query(sql, reader).stream().collect(Collectors.groupingBy(row -> row[0]));
  }
}
