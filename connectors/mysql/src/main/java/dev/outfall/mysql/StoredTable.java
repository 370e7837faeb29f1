package dev.outfall.mysql;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * A table of the destination, as its catalog describes it.
 *
 * @param indexes the columns of each unique index, and an empty set for each of the others
 */
record StoredTable(
    String name, List<Attribute> columns, List<Set<String>> indexes, boolean hasTriggers) {

  /** The comment that marks a DATETIME whose values are instants. */
  static final String UTC = "UTC";

  private static final String TABLE =
      """
      SELECT t.TABLE_NAME, t.TABLE_TYPE, t.ENGINE, e.TRANSACTIONS FROM information_schema.TABLES t
      LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
      WHERE t.TABLE_SCHEMA = DATABASE() AND t.TABLE_NAME = ?""";
  private static final String COLUMNS =
      """
      SELECT COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE = 'YES',
        COLUMN_DEFAULT IS NOT NULL, EXTRA, COLUMN_COMMENT
      FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ?
      ORDER BY ORDINAL_POSITION""";
  private static final String INDEXES =
      """
      SELECT INDEX_NAME, NON_UNIQUE, COALESCE(COLUMN_NAME, '') FROM information_schema.STATISTICS
      WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ?""";
  private static final String TRIGGERS =
      """
      SELECT 1 FROM information_schema.TRIGGERS
      WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND EVENT_OBJECT_TABLE = ? LIMIT 1""";

  /**
   * One column.
   *
   * @param printed its type as the server prints it
   * @param extra what the catalog says beyond the type, in lower case
   */
  record Attribute(
      String name,
      Declared type,
      String printed,
      boolean nullable,
      boolean hasDefault,
      String extra,
      boolean utc) {
    String sql() {
      return Sql.quote(name);
    }

    boolean generated() {
      return extra.matches(".*((virtual|stored) generated|row (start|end)).*");
    }

    /** Whether the server puts a number of its own in place of NULL. */
    boolean counts() {
      return extra.contains("auto_increment");
    }

    /** Whether an UPDATE that leaves it out sets it to the time. */
    boolean stampsUpdates() {
      return extra.contains("on update");
    }
  }

  /** Finds a table, and refuses one that no transaction can write. */
  static Optional<StoredTable> find(MysqlSession session, String name) {
    for (String[] found :
        session.query(
            TABLE,
            row ->
                new String[] {
                  row.getString(1), row.getString(2), row.getString(3), row.getString(4)
                },
            name)) {
      if (!session.fold(found[0]).equals(session.fold(name))) {
        continue;
      } else if (!found[1].equals("BASE TABLE") && !found[1].equals("SYSTEM VERSIONED")) {
        throw new OutfallException(
                ErrorCode.CONFLICT, name + " is a " + found[1].toLowerCase(Locale.ROOT) + " there")
            .hint("Write to an ordinary table with --into.");
      } else if (!"YES".equals(found[3])) {
        throw new OutfallException(
                ErrorCode.UNSUPPORTED,
                "its engine is " + found[2] + ", which cannot take back a run that fails")
            .hint("Run: ALTER TABLE " + backticked(name) + " ENGINE=InnoDB;");
      }
      return Optional.of(
          new StoredTable(
              found[0],
              session.query(COLUMNS, StoredTable::attribute, found[0]),
              indexes(session, found[0]),
              session.first(TRIGGERS, found[0]).isPresent()));
    }
    return Optional.empty();
  }

  /** Whether anything has this name. */
  static boolean exists(MysqlSession session, String name) {
    return session.query(TABLE, row -> row.getString(1), name).stream()
        .anyMatch(found -> session.fold(found).equals(session.fold(name)));
  }

  /** Quotes a name for a hint, which the user runs under the server's own sql_mode. */
  static String backticked(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  String sql() {
    return Sql.quote(name);
  }

  Optional<Attribute> column(String column) {
    return columns.stream().filter(each -> each.name.equalsIgnoreCase(column)).findFirst();
  }

  StoredTable renamed(String other) {
    return new StoredTable(other, columns, indexes, hasTriggers);
  }

  private static List<Set<String>> indexes(MysqlSession session, String name) {
    Map<String, Set<String>> indexes = new HashMap<>();
    session.query(
        INDEXES,
        row -> {
          Set<String> columns = indexes.computeIfAbsent(row.getString(1), key -> new HashSet<>());
          return row.getInt(2) == 0 && columns.add(row.getString(3));
        },
        name);
    return List.copyOf(indexes.values());
  }

  private static Attribute attribute(ResultSet row) throws SQLException {
    String name = row.getString(1);
    String printed = row.getString(2);
    Declared type =
        Declared.parse(printed)
            .orElseThrow(
                () ->
                    new OutfallException(
                        ErrorCode.UNSUPPORTED,
                        "column \"%s\" has the unknown type %s there".formatted(name, printed)));
    return new Attribute(
        name,
        type.collated(String.valueOf(row.getString(3))),
        printed,
        row.getBoolean(4),
        row.getBoolean(5),
        row.getString(6).toLowerCase(Locale.ROOT),
        UTC.equals(row.getString(7)));
  }
}
