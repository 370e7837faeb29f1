package dev.outfall.postgres.apply;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.Conversion;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Replaces a table's rows by key, so that rows which point at them are never reached. */
final class KeyedDifference {
  private final Fill fill;
  private final List<String> key;

  KeyedDifference(Fill fill, List<ForeignKey> keys) {
    this.fill = fill;
    List<List<String>> referenced = inbound(keys).map(ForeignKey::parentColumns).toList();
    if (!referenced.stream().allMatch(fill.columns()::containsAll)) {
      throw ForeignKey.refusalWithoutKey();
    }
    List<String> primary = fill.table().key();
    boolean byPrimary = !primary.isEmpty() && fill.columns().containsAll(primary);
    Set<String> columns = new LinkedHashSet<>(byPrimary ? primary : referenced.get(0));
    // Such a column cannot be updated, so a row in which it differs is another row.
    fill.conversions().stream()
        .map(Conversion::column)
        .filter(Relation.Attribute::alwaysIdentity)
        .forEach(column -> columns.add(column.name()));
    key = List.copyOf(columns);
  }

  Fill fill() {
    return fill;
  }

  /** Refuses new rows that share a key, or that lack a row which something still points at. */
  void check(PgSession session, List<ForeignKey> keys, Map<String, KeyedDifference> others) {
    String twins =
        "SELECT ROW(%1$s)::text FROM %2$s AS s WHERE num_nulls(%1$s) = 0 GROUP BY %1$s"
                .formatted(Sql.list(key), fill.rows())
            + " HAVING count(*) > 1 LIMIT 1";
    Optional<String> twice = session.first(twins);
    if (twice.isPresent()) {
      throw new OutfallException(
          ErrorCode.BAD_ROW,
          "several rows have the key (" + String.join(", ", key) + ")=" + twice.get());
    }
    for (ForeignKey foreign : inbound(keys).toList()) {
      KeyedDifference child = others.get(foreign.child());
      String childRows =
          child != null && child.fill.columns().containsAll(foreign.columns())
              ? child.fill.rows()
              : foreign.child();
      String sql = brokenReference(foreign, childRows);
      List<OutfallException> broken = session.query(sql, foreign::refusal);
      if (!broken.isEmpty()) {
        throw broken.get(0);
      }
    }
  }

  /** Returns WITH clauses. Each counts the one before, which makes them run in this order. */
  String clauses(String prefix) {
    String table = fill.table().ownRows();
    String same = fill.equality().of("t", key, "s", key);
    List<String> rest = fill.columns().stream().filter(name -> !key.contains(name)).toList();
    String update = "SELECT FROM " + prefix + "_gone";
    if (!rest.isEmpty()) {
      update =
          """
          UPDATE %s AS t SET (%s) = ROW(%s) FROM %s AS s
          WHERE %s AND ROW(%s)::text <> ROW(%3$s)::text AND (SELECT count(*) FROM %s_gone) >= 0
          RETURNING 1"""
              .formatted(
                  table,
                  Sql.list(rest),
                  Sql.list("s.", rest),
                  fill.rows(),
                  same,
                  Sql.list("t.", rest),
                  prefix);
    }
    return """
        %1$s_gone AS (
          DELETE FROM %2$s AS t WHERE NOT EXISTS (SELECT FROM %3$s AS s WHERE %4$s) RETURNING 1),
        %1$s_changed AS (%5$s),
        %1$s_added AS (%6$s WHERE NOT EXISTS (SELECT FROM %2$s AS t WHERE %4$s)
          AND (SELECT count(*) FROM %1$s_changed) >= 0)"""
        .formatted(prefix, table, fill.rows(), same, update, fill.insert());
  }

  /** Returns a query for the referenced values of a row that would go or change under its child. */
  private String brokenReference(ForeignKey foreign, String childRows) {
    List<String> referenced = foreign.parentColumns();
    return """
        SELECT %s FROM %s AS p
        WHERE NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s AND %s)
        AND EXISTS (SELECT 1 FROM %s AS c WHERE %s) LIMIT 1"""
        .formatted(
            Sql.list("p.", referenced),
            foreign.parent(),
            fill.rows(),
            fill.equality().of("p", key, "s", key),
            fill.equality().of("p", referenced, "s", referenced),
            childRows,
            fill.equality().of("p", referenced, "c", foreign.columns()));
  }

  private Stream<ForeignKey> inbound(List<ForeignKey> keys) {
    return keys.stream().filter(foreign -> foreign.parent().equals(fill.table().name()));
  }
}
