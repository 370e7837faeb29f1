package dev.outfall.postgres.source;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;
import java.util.Set;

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
    long table,
    Instant clock) {

  private static final Set<String> NOT_FINITE = Set.of("infinity", "Infinity", "NaN");

  /** Takes the rows as an item of FROM that is called {@code query}. */
  static CursorBound find(
      PgSession session,
      String source,
      TableName name,
      String from,
      List<Relation.Attribute> columns,
      Resume resume) {
    List<String> names = columns.stream().map(Relation.Attribute::name).toList();
    Relation.Attribute cursor = columns.get(names.indexOf(resume.cursorOf(name, names)));
    String type = cursor.type().base();
    if (PgTypes.counterpart(type).isEmpty() && !type.endsWith("citext")) {
      throw CursorPoll.wrongType(name, cursor.name());
    }
    CursorPoll.checkType(name, cursor.field());
    if (type.endsWith("citext") && !session.test("SELECT pg_type_is_visible(?::regtype)", type)) {
      // The server would sort it as citext, and compare it as text.
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "the cursor is of the type " + type + ", whose schema is not on the search path")
          .about(name)
          .hint("Add that schema to the user's search_path, or name another column with --cursor.");
    }
    Optional<CursorPosition> stored = CursorPosition.of(resume, name, source, cursor.name());
    String column = "query." + Sql.quote(cursor.name());

    String sql =
        "SELECT max(%1$s)::text, count(*), now(), %2$s FROM %3$s%4$s"
            .formatted(
                column,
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

            return new CursorBound(
                cursor,
                source,
                stored,
                upper,
                row.getLong(2),
                row.getLong(4),
                row.getObject(3, OffsetDateTime.class).toInstant());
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
