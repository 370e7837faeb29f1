package dev.outfall.duckdb;

import dev.outfall.jdbc.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A CREATE TABLE statement as DuckDB's catalog prints it, cut into its columns and constraints.
 *
 * @param parts the columns in their order, and then the constraints
 */
record Definition(List<String> parts) {
  static final String QUOTED = "'[^']*'|\"[^\"]*\"";
  private static final Pattern NAME = Pattern.compile("(?:" + QUOTED + ")++|\\w++(?!\\()");
  private static final Pattern TOKEN = Pattern.compile(QUOTED + "|[(\\[{]|[)\\]}]|,");

  static Definition of(String statement) {
    List<String> parts = new ArrayList<>();
    Matcher token = TOKEN.matcher(statement);
    for (int depth = 0, start = 0; token.find(); ) {
      boolean opens = "([{".contains(token.group());
      boolean closes = ")]}".contains(token.group());
      if (depth == 1 && (closes || token.group().equals(","))) {
        parts.add(statement.substring(start, token.start()).strip());
        start = token.end();
      }
      start = opens && depth == 0 ? token.end() : start;
      depth += opens ? 1 : closes ? -1 : 0;
    }
    // A key that points at its own table is printed as nothing.
    parts.removeIf(String::isEmpty);
    return new Definition(parts);
  }

  /** Returns an index's statement with the new names of its columns. */
  static String renamedIn(String index, Map<String, String> names) {
    int columns =
        TOKEN
            .matcher(index)
            .results()
            .filter(token -> token.group().equals("("))
            .findFirst()
            .orElseThrow()
            .start();
    return index.substring(0, columns)
        + NAME.matcher(index.substring(columns))
            .replaceAll(
                word -> {
                  String name = word.group().replaceAll("^\"|\"$", "").replace("\"\"", "\"");
                  return Matcher.quoteReplacement(
                      names.containsKey(name) ? Sql.quote(names.get(name)) : word.group());
                });
  }

  boolean isGenerated(int column) {
    return parts.get(column).replaceAll(QUOTED, "").contains(" GENERATED ALWAYS AS(");
  }

  void retype(int column, String from, String to) {
    String part = parts.get(column);
    int at =
        part.indexOf(
            " " + from,
            part.startsWith("\"")
                ? part.length() - part.replaceFirst("(\"[^\"]*\")++", "").length()
                : 0);
    parts.set(column, part.substring(0, at + 1) + to + part.substring(at + 1 + from.length()));
  }

  /** Adds columns that take NULL after so many others. */
  void add(int after, List<Field> fields) {
    parts.addAll(
        after, fields.stream().map(f -> Sql.quote(f.getName()) + " " + Types.declare(f)).toList());
  }

  void relax(int column) {
    parts.set(column, parts.get(column).replaceFirst(" NOT NULL( UNIQUE)?$", "$1"));
  }

  void rekey(List<String> key) {
    parts.removeIf(part -> part.startsWith("PRIMARY KEY("));
    parts.replaceAll(part -> part.replaceFirst(" PRIMARY KEY( UNIQUE)?$", "$1"));
    if (!key.isEmpty()) {
      parts.add("PRIMARY KEY(" + Sql.list(key) + ")");
    }
  }
}
