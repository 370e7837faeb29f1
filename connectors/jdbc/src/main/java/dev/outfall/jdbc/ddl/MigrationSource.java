package dev.outfall.jdbc.ddl;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Resource;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.schema.DatabaseSchema;
import dev.outfall.jdbc.schema.TableSchema;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The source of a migration.
 *
 * @param shapes gives tables the names and types that the user has asked for
 * @param follows whether changes will be applied after the first load
 */
public record MigrationSource(
    DatabaseSchema schema, Session session, UnaryOperator<List<Resource>> shapes, boolean follows) {
  /**
   * Tells, in one scan, which of some conditions any row of a table meets. None meets an empty one.
   */
  public List<Boolean> anyRow(TableSchema table, List<String> conditions) {
    if (conditions.stream().allMatch(String::isEmpty)) {
      return Collections.nCopies(conditions.size(), false);
    }
    String tests =
        conditions.stream()
            .map(test -> test.isEmpty() ? "0" : "max(CASE WHEN " + test + " THEN 1 ELSE 0 END)")
            .collect(joining(", "));
    return session.query("SELECT " + tests + " FROM " + table.sql, Session::texts).get(0).stream()
        .map("1"::equals)
        .toList();
  }
}
