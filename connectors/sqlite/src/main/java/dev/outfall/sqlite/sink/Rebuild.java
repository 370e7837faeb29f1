package dev.outfall.sqlite.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.jdbc.Sql;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.Numbers;
import dev.outfall.sqlite.client.SqlTokens;
import dev.outfall.sqlite.client.StorageClass;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.sqlite.Function;

/**
 * Changes a column's type, for which SQLite has no statement. The table is made again from its own
 * SQL and under its own name, so that views and foreign keys still mean it.
 */
final class Rebuild {
  private static final String ROWS = "temp._outfall_rebuilt";
  private static final Set<String> AFTER_TYPE =
      Set.of(
          "constraint primary not null unique check default collate references generated as deferrable , )"
              .split(" "));
  private static final Set<String> AFTER_KEY = Set.of("asc", "desc", "autoincrement");
  private static final Pattern PLAIN = Pattern.compile("-?(0|[1-9][0-9]*+)(\\.[0-9]++)?");

  private final Database database;
  private final StoredTable table;

  Rebuild(Database database, StoredTable table) {
    this.database = database;
    this.table = table;
  }

  /**
   * Keeps the rows with their row ids, and the indexes, the triggers and the sequence.
   *
   * @param scale the digits after the point of numbers that become text; negative for any
   */
  void retype(StoredColumn column, String type, int scale) {
    List<String> statements = statements();
    Optional<String> sequence =
        StoredTable.find(database, "sqlite_sequence")
            .flatMap(
                found ->
                    database.first(
                        "SELECT seq FROM main.sqlite_sequence WHERE name = ?", table.name()));
    List<String> kept = new ArrayList<>();
    table.columns().stream().filter(c -> !c.generated()).forEach(c -> kept.add(c.name()));
    if (!table.keyIsRowId(database)) {
      table.rowIdentity(database).filter(names -> !kept.containsAll(names)).ifPresent(kept::addAll);
    }
    boolean toText = Affinity.of(type) == Affinity.TEXT;
    defineText(scale);
    // A plus sign takes the affinity away, so that the copy converts nothing.
    String values =
        kept.stream()
            .map(
                name ->
                    (toText && name.equals(column.name()) ? "_outfall_text(" : "+(")
                        + Sql.quote(name)
                        + ")")
            .collect(joining(", "));
    String name = Database.table(table.name());
    database.execute("CREATE TABLE %s AS SELECT %s FROM %s".formatted(ROWS, values, name));
    database.execute("DROP TABLE " + name);
    database.execute(withType(statements.get(0), table.columns().indexOf(column), type));
    database.execute(
        "INSERT OR ABORT INTO %s (%s) SELECT * FROM %s".formatted(name, Sql.list(kept), ROWS));
    database.execute("DROP TABLE " + ROWS);
    statements.stream().skip(1).forEach(database::execute);
    sequence.ifPresent(this::restoreSequence);
    database.failIfAWaitTimedOut();
  }

  /** Makes it again without rows, with other types by their columns' places, and another key. */
  void emptyAs(Map<Integer, String> types, Optional<List<String>> key) {
    List<String> statements = statements();
    String create = statements.get(0);
    for (Map.Entry<Integer, String> type : types.entrySet()) {
      create = withType(create, type.getKey(), type.getValue());
    }
    database.execute("DROP TABLE " + Database.table(table.name()));
    database.execute(key.isPresent() ? withKey(create, key.get()) : create);
    statements.stream().skip(1).forEach(database::execute);
    database.failIfAWaitTimedOut();
  }

  /** Returns the SQL of the table, and then of its indexes and triggers. */
  private List<String> statements() {
    return database.query(
        """
            SELECT sql FROM main.sqlite_schema WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL
            ORDER BY type <> 'table', rowid""",
        row -> row.getString(1),
        table.name());
  }

  private static String withKey(String create, List<String> key) {
    List<MatchResult> tokens = SqlTokens.of(create);
    int end =
        tokens.stream()
            .filter(token -> token.group().equals(")"))
            .mapToInt(MatchResult::start)
            .max()
            .orElseThrow();
    String added =
        (key.isEmpty() ? "" : ", PRIMARY KEY (" + Sql.list(key) + ")") + create.substring(end);
    for (int first = 1; first < tokens.size(); first++) {
      if (tokens.get(first).group().equalsIgnoreCase("primary")) {
        int last = first + 1;
        boolean ofTable = tokens.get(last + 1).group().equals("(");
        while (ofTable
            ? !tokens.get(last).group().equals(")")
            : AFTER_KEY.contains(Sql.fold(tokens.get(last + 1).group()))) {
          last++;
        }
        first -= tokens.get(first - 2).group().equalsIgnoreCase("constraint") ? 2 : 0;
        first -= tokens.get(first - 1).group().equals(",") ? 1 : 0;
        return create.substring(0, tokens.get(first).start())
            + create.substring(tokens.get(last).end(), end)
            + added;
      }
    }
    return create.substring(0, end) + added;
  }

  private void restoreSequence(String last) {
    database.first("DELETE FROM main.sqlite_sequence WHERE name = ? RETURNING 1", table.name());
    database.first(
        "INSERT INTO main.sqlite_sequence VALUES (?, CAST(? AS INTEGER)) RETURNING 1",
        table.name(),
        last);
  }

  /** SQLite's own conversion could round a number, and would not write it as later rows are. */
  private void defineText(int scale) {
    database.define(
        "_outfall_text",
        new Function() {
          @Override
          protected void xFunc() throws SQLException {
            switch (StorageClass.of(value_type(0))) {
              case NULL -> result();
              case BLOB -> result(Objects.requireNonNullElse(value_blob(0), new byte[0]));
              case REAL -> {
                double real = value_double(0);
                result(
                    Double.isFinite(real)
                        ? padded(Numbers.decimal(real).toPlainString(), scale)
                        : Numbers.text(real));
              }
              case INTEGER, TEXT -> result(padded(value_text(0), scale));
            }
          }
        });
  }

  private static String padded(String text, int scale) {
    if (scale <= 0 || !PLAIN.matcher(text).matches()) {
      return text;
    }
    String pointed = text.contains(".") ? text : text + ".";
    return pointed + "0".repeat(Math.max(0, scale - (pointed.length() - pointed.indexOf('.') - 1)));
  }

  private static String withType(String create, int column, String type) {
    List<MatchResult> tokens = SqlTokens.of(create);
    int name = 0;
    for (int depth = 0, begun = 0; begun <= column; name++) {
      String token = tokens.get(name).group();
      depth += nesting(token);
      begun += depth == 1 && (token.equals("(") || token.equals(",")) ? 1 : 0;
    }
    int next = name + 1;
    for (int depth = 0;
        depth > 0 || !AFTER_TYPE.contains(Sql.fold(tokens.get(next).group()));
        next++) {
      depth += nesting(tokens.get(next).group());
    }
    return create.substring(0, tokens.get(name).end())
        + " "
        + type
        + " "
        + create.substring(tokens.get(next).start());
  }

  private static int nesting(String token) {
    return token.equals("(") ? 1 : token.equals(")") ? -1 : 0;
  }
}
