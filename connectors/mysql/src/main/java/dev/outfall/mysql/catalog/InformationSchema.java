package dev.outfall.mysql.catalog;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.mysql.catalog.StoredTable.Attribute;
import dev.outfall.mysql.client.MysqlSession;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads what the server says of the tables in the session's database, for sources and sinks. */
public record InformationSchema(MysqlSession session) {
  private static final String TABLES =
      """
      SELECT table_name, table_type, t.engine, e.transactions = 'YES', %s
      FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
      WHERE table_schema = DATABASE()""";
  private static final String COLUMNS =
      """
      SELECT table_name, column_name, column_type, collation_name, is_nullable = 'YES',
        column_default IS NOT NULL, extra, column_comment
      FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name IN (%s)
      ORDER BY ordinal_position""";
  private static final String DEFAULTS =
      """
      SELECT table_name, column_name, column_default, extra FROM information_schema.columns
      WHERE table_schema = DATABASE() AND table_name IN (%s) AND column_default IS NOT NULL""";
  private static final String INDEXES =
      """
      SELECT table_name, index_name, non_unique = 0, column_name FROM information_schema.statistics
      WHERE table_schema = DATABASE() AND table_name IN (%s) ORDER BY seq_in_index""";
  private static final String CHECKS =
      """
      SELECT table_name, check_clause FROM information_schema.check_constraints
      WHERE constraint_schema = DATABASE() AND table_name IN (%s)""";
  private static final int MOST_LISTINGS = 20;
  private static final long LISTING_PAUSE_NANOS = 20_000_000;
  private static final String TRIGGERS =
      """
      SELECT 1 FROM information_schema.triggers
      WHERE event_object_schema = DATABASE() AND event_object_table = ? LIMIT 1""";

  /** One index. A part that is an expression has an empty name among its columns. */
  public record Index(String name, boolean unique, List<String> columns) {
    public static final String PRIMARY = "PRIMARY";
  }

  /** Lists all tables and views by name, with estimates. */
  public List<Listed> tables() {
    if (!session.mariadb()) {
      // Estimates are a day old otherwise. The comment hides this from MySQL 5.7.
      session.execute("SET /*!80000 information_schema_stats_expiry = 0, */ @outfall = 0");
    }
    return settled(
            () ->
                session.query(
                    TABLES.formatted("table_rows, data_length"), InformationSchema::listed))
        .stream()
        .sorted(Comparator.comparing(table -> table.name().name()))
        .toList();
  }

  /** Finds whatever has a name. It has no estimates, for which the server would open the table. */
  public Optional<Listed> named(String name) {
    return settled(
            () ->
                session.query(
                    TABLES.formatted("0, 0") + " AND table_name = ?",
                    InformationSchema::listed,
                    name))
        .stream()
        .filter(table -> session.fold(table.name().name()).equals(session.fold(name)))
        .findFirst();
  }

  /** Refuses a type that is not known here. */
  public Map<TableName, List<Attribute>> columns(List<TableName> tables) {
    return byTable(COLUMNS, tables, InformationSchema::attribute);
  }

  public Map<TableName, List<Index>> indexes(List<TableName> tables) {
    Map<TableName, List<Index>> found = new HashMap<>();
    byTable(
            INDEXES,
            tables,
            row -> new Index(row.getString(2), row.getBoolean(3), List.of(text(row, 4))))
        .forEach(
            (table, parts) ->
                found.put(
                    table,
                    List.copyOf(
                        parts.stream()
                            .collect(toMap(Index::name, part -> part, InformationSchema::joined))
                            .values())));
    return found;
  }

  /** Returns the CREATE statement of a table, as SQL names it. */
  public String definition(String table) {
    return session.query("SHOW CREATE TABLE " + table, row -> row.getString(2)).get(0);
  }

  /** Returns the defaults of a table's columns, as {@link FieldNote#DEFAULT} spells them. */
  public Map<String, String> defaults(Listed table) {
    return byTable(
            DEFAULTS,
            List.of(table.name()),
            row -> Map.entry(row.getString(2), spell(row.getString(3), text(row, 4))))
        .getOrDefault(table.name(), List.of())
        .stream()
        .filter(column -> !column.getValue().equals("NULL"))
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** MariaDB prints SQL with backslashes, and MySQL a constant as it is. */
  private String spell(String printed, String extra) {
    if (session.mariadb()) {
      return Pattern.compile("\\\\[\\\\nr0]")
          .matcher(printed)
          .replaceAll(escape -> Matcher.quoteReplacement(escape.group().translateEscapes()));
    }
    return extra.contains("DEFAULT_GENERATED") || printed.matches("b'[01]+'")
        ? printed
        : "'" + printed.replace("'", "''") + "'";
  }

  /** Returns the clauses of MariaDB's checks. MySQL does not list its own by table. */
  public Map<TableName, List<String>> checks(List<TableName> tables) {
    return session.mariadb() ? byTable(CHECKS, tables, row -> text(row, 2)) : Map.of();
  }

  boolean hasTriggers(Listed table) {
    return session.first(TRIGGERS, table.name().name()).isPresent();
  }

  /** Groups here, since the server may compare names in any case. */
  private <T> Map<TableName, List<T>> byTable(
      String sql, List<TableName> tables, Session.RowReader<T> reader) {
    String names = tables.stream().map(t -> Sql.literal(t.name())).collect(joining(", "));
    return session
        .query(
            sql.formatted(names),
            row -> Map.entry(TableName.of(row.getString(1)), reader.read(row)))
        .stream()
        .collect(groupingBy(Map.Entry::getKey, mapping(Map.Entry::getValue, toList())));
  }

  /** MariaDB lists a table without its engine while DDL is at work on it. */
  private static List<Listed> settled(Supplier<List<Listed>> listing) {
    List<Listed> found = listing.get();
    for (int left = MOST_LISTINGS;
        left > 0 && found.stream().anyMatch(table -> table.isTable() && table.engine().isEmpty());
        left--) {
      LockSupport.parkNanos(LISTING_PAUSE_NANOS);
      found = listing.get();
    }
    return found;
  }

  private static Index joined(Index start, Index more) {
    return new Index(
        start.name,
        start.unique,
        Stream.concat(start.columns.stream(), more.columns.stream()).toList());
  }

  private static Attribute attribute(ResultSet row) throws SQLException {
    String name = row.getString(2);
    String printed = row.getString(3);
    Optional<Declared> type = Declared.parse(printed);
    if (type.isEmpty()) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "column \"" + name + "\" has the unknown type " + printed)
          .hint("Give it another type, or read the table through --query, with a cast.")
          .about(TableName.of(row.getString(1)));
    }
    return new Attribute(
        name,
        type.get().collated(text(row, 4)),
        printed,
        row.getBoolean(5),
        row.getBoolean(6),
        text(row, 7).toLowerCase(Locale.ROOT),
        text(row, 8));
  }

  private static Listed listed(ResultSet row) throws SQLException {
    return new Listed(
        TableName.of(row.getString(1)),
        row.getString(2),
        text(row, 3),
        row.getBoolean(4),
        row.getLong(5),
        row.getLong(6));
  }

  private static String text(ResultSet row, int column) throws SQLException {
    return Objects.toString(row.getString(column), "");
  }
}
