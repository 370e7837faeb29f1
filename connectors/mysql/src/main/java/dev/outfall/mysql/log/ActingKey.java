package dev.outfall.mysql.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;
import java.util.Locale;

/**
 * A foreign key that changes its table's rows when those of its parent change.
 *
 * @param database the parent's
 * @param feeds whether a generated column is computed from one of its columns
 */
record ActingKey(
    String name,
    List<String> columns,
    String database,
    String parent,
    List<String> referenced,
    Action onDelete,
    Action onUpdate,
    boolean feeds) {
  enum Action {
    NONE,
    CASCADE,
    SET_NULL
  }

  /** Reads a table's definition, since MariaDB's catalog hides keys from a user who only reads. */
  static List<ActingKey> of(MysqlSession session, String database, String table) {
    String sql;
    try {
      sql = new InformationSchema(session).definition(Sql.quote(database) + "." + Sql.quote(table));
    } catch (OutfallException e) {
      if (e.code() == ErrorCode.NOT_FOUND) {
        return List.of();
      } else if (e.code() == ErrorCode.ACCESS_DENIED) {
        e.hint(
            "Its foreign keys may cascade to a captured table. Grant SELECT on "
                + database
                + "."
                + table
                + ".");
      }
      throw e;
    }
    List<SqlText> parts = Lexer.MYSQL.read(sql).parts();
    List<SqlText> generated = parts.stream().filter(item -> item.holds("ALWAYS", "AS")).toList();
    return parts.stream()
        .filter(item -> item.take("CONSTRAINT") && item.holds("FOREIGN", "KEY"))
        .map(item -> read(item, database, generated))
        .filter(key -> key.onDelete != Action.NONE || key.onUpdate != Action.NONE)
        .toList();
  }

  private static ActingKey read(SqlText sql, String database, List<SqlText> generated) {
    String name = sql.name();
    sql.take("FOREIGN", "KEY");
    List<String> columns = names(sql);
    sql.take("REFERENCES");
    List<String> parent = sql.path();
    return new ActingKey(
        name,
        columns,
        parent.size() > 1 ? parent.get(0) : database,
        parent.get(parent.size() - 1),
        names(sql),
        action(sql, "DELETE"),
        action(sql, "UPDATE"),
        generated.stream()
            .anyMatch(
                item -> item.mentions(word -> columns.contains(word.toLowerCase(Locale.ROOT)))));
  }

  private static List<String> names(SqlText sql) {
    return sql.bracketed().list().stream()
        .map(item -> item.name().toLowerCase(Locale.ROOT))
        .toList();
  }

  private static Action action(SqlText sql, String event) {
    return sql.holds(event, "CASCADE")
        ? Action.CASCADE
        : sql.holds(event, "SET") ? Action.SET_NULL : Action.NONE;
  }
}
