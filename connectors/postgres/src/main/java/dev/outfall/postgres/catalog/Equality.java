package dev.outfall.postgres.catalog;

import static java.util.stream.Collectors.joining;

import dev.outfall.jdbc.Sql;
import dev.outfall.postgres.client.PgSession;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Compares a table's values as its indexes do. A plain {@code =} may not: the search path can hide
 * the operator of a type such as citext, and staged rows lack a collation that ignores case.
 *
 * @param operators by column, where the type has one of its own
 * @param collations the clause, by column, where different bytes can be equal
 */
public record Equality(Map<String, String> operators, Map<String, String> collations) {
  static final Equality PLAIN = new Equality(Map.of(), Map.of());

  /** SQL for whether the table {@code c} may compare any column in a way of its own. */
  static final String MAY_DIFFER =
      """
      EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (atttypid >= 16384 OR attcollation > 100))
        OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND 100 < ANY (indcollation))""";

  private static final String RULES =
      """
      SELECT attname, (SELECT format('OPERATOR(%s.=)', oprnamespace::regnamespace) FROM pg_operator
          WHERE oprname = '=' AND oprleft = base::regtype AND oprright = oprleft AND oid >= 16384 ORDER BY oid LIMIT 1),
        (SELECT format(' COLLATE %s.%I', collnamespace::regnamespace, collname) FROM pg_collation
          WHERE NOT collisdeterministic AND oid = coalesce((
            SELECT k.id FROM pg_index, unnest(indkey::int2[], indcollation::oid[]) k (number, id)
            WHERE indrelid = attrelid AND indisunique AND number = attnum
            ORDER BY indisprimary DESC, indnkeyatts LIMIT 1), attcollation))
      FROM unnest(?::text[], ?::text[]) AS given (name, base)
      JOIN pg_attribute ON attrelid = ?::oid AND attname = name""";

  /** Call it within {@link PgSession#qualifying}. */
  static Equality of(PgSession session, long table, List<Relation.Attribute> columns) {
    Map<String, String> operators = new HashMap<>();
    Map<String, String> collations = new HashMap<>();
    session.query(
        RULES,
        row -> {
          String column = row.getString(1);
          Optional.ofNullable(row.getString(2)).ifPresent(found -> operators.put(column, found));
          Optional.ofNullable(row.getString(3)).ifPresent(found -> collations.put(column, found));
          return column;
        },
        columns.stream().map(Relation.Attribute::name).toArray(String[]::new),
        columns.stream().map(column -> column.type().base()).toArray(String[]::new),
        table);
    return new Equality(operators, collations);
  }

  /** Returns a value under its column's collation. */
  public String collated(String column, String value) {
    return collations.containsKey(column) ? "(" + value + ")" + collations.get(column) : value;
  }

  /** Returns the condition that a column, which the alias has, equals a value. */
  public String of(String alias, String column, String value) {
    return "%s.%s %s %s"
        .formatted(
            alias, Sql.quote(column), operators.getOrDefault(column, "="), collated(column, value));
  }

  /** Pairs this table's columns, which {@code a} has, in order with those of {@code b}. */
  public String of(String a, List<String> own, String b, List<String> others) {
    return IntStream.range(0, own.size())
        .mapToObj(i -> of(a, own.get(i), b + "." + Sql.quote(others.get(i))))
        .collect(joining(" AND "));
  }
}
