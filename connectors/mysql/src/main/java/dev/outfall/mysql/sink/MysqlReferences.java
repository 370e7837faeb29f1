package dev.outfall.mysql.sink;

import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.jdbc.write.References;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.client.MysqlSession;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The foreign keys from and to the address's database. */
final class MysqlReferences extends References {
  private static final String KEYS =
      """
      SELECT TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA,
        REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
      FROM information_schema.KEY_COLUMN_USAGE
      WHERE TABLE_SCHEMA NOT IN ('mysql', 'sys', 'performance_schema', 'information_schema')
        AND REFERENCED_TABLE_NAME IS NOT NULL
        AND (TABLE_SCHEMA = DATABASE() OR REFERENCED_TABLE_SCHEMA = DATABASE())
      ORDER BY ORDINAL_POSITION""";

  private final MysqlSession session;

  MysqlReferences(MysqlSession session, boolean namesRows) {
    super(session, list(session), namesRows);
    this.session = session;
  }

  static List<ForeignKey> list(MysqlSession session) {
    Map<List<String>, ForeignKey> found = new LinkedHashMap<>();
    for (List<String> link : session.query(KEYS, Session::texts)) {
      String child = name(session, link.get(0), link.get(1));
      String parent = name(session, link.get(4), link.get(5));
      ForeignKey key =
          found.computeIfAbsent(
              List.of(child, link.get(2)),
              unused -> new ForeignKey(child, new ArrayList<>(), parent, new ArrayList<>()));
      key.columns().add(link.get(3));
      key.parentColumns().add(link.get(6));
    }
    return List.copyOf(found.values());
  }

  /** Returns a table's name as the keys have it. */
  static String name(MysqlSession session, StoredTable table) {
    return name(session, session.database(), table.name());
  }

  /** A server may demand a primary key even of a temporary table. */
  @Override
  protected void createLike(String name, String table, List<String> columns) {
    session.execute(
        """
        CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE=InnoDB
        SELECT %s FROM (SELECT 1) AS one LEFT JOIN %s AS p ON FALSE LIMIT 0"""
            .formatted(name, StagedRows.LINE, Sql.list("p.", columns), table));
  }

  private static String name(MysqlSession session, String schema, String table) {
    return Sql.quote(session.fold(schema)) + "." + Sql.quote(session.fold(table));
  }
}
