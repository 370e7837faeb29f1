package dev.outfall.postgres;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.CursorPoll;
import dev.outfall.jdbc.CursorPosition;
import dev.outfall.jdbc.Sql;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * How far a poll reads one table. It is found before the open transactions are listed, and they
 * before the snapshot is taken. So a row within the bound is either in the snapshot or belongs to a
 * transaction on that list.
 *
 * @param upper the highest value, if any is past the stored position
 * @param rows how many are past it
 * @param table the number by which locks name the table; 0 for a query
 */
record CursorBound(
    Relation.Attribute cursor,
    String source,
    Optional<CursorPosition> stored,
    Optional<String> upper,
    long rows,
    long table) {

  private static final Set<String> NOT_FINITE = Set.of("infinity", "Infinity", "NaN");

  /** Takes the rows as an item of FROM that is called {@code query}. */
  static CursorBound find(
      PgSession session,
      String source,
      TableName name,
      String from,
      List<Relation.Attribute> columns,
      Resume resume,
      Consumer<String> warnings) {
    List<String> names = columns.stream().map(Relation.Attribute::name).toList();
    Relation.Attribute cursor = columns.get(names.indexOf(resume.cursorOf(name, names)));
    String type = cursor.type().base();
    if (PgTypes.counterpart(type).isEmpty() && !type.endsWith("citext")) {
      throw CursorPoll.wrongType(name, cursor.name());
    }
    CursorPoll.checkType(name, cursor.field());
    Optional<CursorPosition> stored = CursorPosition.of(resume, name, source, cursor.name());
    String column = "query." + Sql.quote(cursor.name());
    boolean moment = type.startsWith("timestamp") || type.equals("date");
    String sql =
        "SELECT max(%1$s)::text, count(*), %2$s, %3$s FROM %4$s%5$s"
            .formatted(
                column,
                moment ? "max(" + column + ") > now() + interval '2 days'" : "false",
                name.schema() == null
                    ? "0"
                    : "coalesce(pg_partition_root(%1$s), %1$s)::oid"
                        .formatted(literal(TableReader.quoted(name)) + "::regclass"),
                from,
                stored
                    .flatMap(CursorPosition::last)
                    .map(last -> " WHERE " + column + " > " + literal(last))
                    .orElse(""));
    return session.call(
        connection -> {
          // Not prepared, since a user's query may hold the operator "?".
          try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            ResultSet row = statement.executeQuery(sql);
            row.next();
            Optional<String> upper = Optional.ofNullable(row.getString(1));
            refuseEndless(name, cursor, upper);
            if (row.getBoolean(3)) {
              warnings.accept(
                  "Table %s has a cursor in the future, %s; rows that come below it can be missed."
                      .formatted(name, upper.orElseThrow()));
            }
            return new CursorBound(cursor, source, stored, upper, row.getLong(2), row.getLong(4));
          }
        });
  }

  /** COPY takes no parameters. The type comes from the column that it is compared with. */
  static String literal(String value) {
    return "'" + value.replace("'", "''") + "'";
  }

  private static void refuseEndless(
      TableName name, Relation.Attribute cursor, Optional<String> upper) {
    if (ColumnType.of(cursor.field()) != ColumnType.TEXT
        && upper.filter(NOT_FINITE::contains).isPresent()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "the cursor "
                  + cursor.name()
                  + " holds "
                  + upper.get()
                  + ", which no later row can pass")
          .hint("Mend that row, or name another column with --cursor.")
          .about(name);
    }
  }
}
