package dev.outfall.sqlite.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqlTokens;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import org.sqlite.core.CoreStatement;
import org.sqlite.core.DB;

/**
 * Checks the text of {@code --query}. The driver would run its first statement and drop the rest.
 */
final class SingleSelect {
  private static final Set<String> FIRST_WORDS = Set.of("select", "with", "values");

  private SingleSelect() {}

  /** Returns the columns of the result, without running the query. */
  static List<StoredColumn> columns(Database database, String sql) {
    return database.call(
        connection -> {
          try (PreparedStatement query = connection.prepareStatement(sql)) {
            if (query.getParameterMetaData().getParameterCount() > 0) {
              throw refusal("--query has a parameter, which nothing sets");
            }
            return ((CoreStatement) query).pointer.safeRun(SingleSelect::describe);
          }
        });
  }

  private static List<StoredColumn> describe(DB driver, long statement) throws SQLException {
    List<StoredColumn> columns = new ArrayList<>();
    for (int i = 0; i < driver.column_count(statement); i++) {
      String declared = driver.column_decltype(statement, i);
      columns.add(
          new StoredColumn(
              driver.column_name(statement, i), declared == null ? "" : declared, false, 0, false));
    }
    if (columns.isEmpty()) {
      throw refusal("--query is not a SELECT");
    }
    return columns;
  }

  /** Returns the statement without what surrounds it, so that it can be a subquery. */
  static String bare(String sql) {
    List<MatchResult> tokens = SqlTokens.of(sql);
    List<MatchResult> first = tokens.stream().takeWhile(t -> !t.group().equals(";")).toList();
    if (tokens.stream().skip(first.size()).anyMatch(token -> !token.group().equals(";"))) {
      throw refusal("--query holds more than one statement");
    }
    if (first.isEmpty()
        || !FIRST_WORDS.contains(Sql.fold(first.get(0).group()))
        || sql.indexOf('\0') >= 0) {
      throw refusal("--query is not a SELECT");
    }
    return sql.substring(first.get(0).start(), first.get(first.size() - 1).end());
  }

  private static OutfallException refusal(String reason) {
    return new OutfallException(ErrorCode.USAGE, reason).hint("Give it one complete SELECT.");
  }
}
