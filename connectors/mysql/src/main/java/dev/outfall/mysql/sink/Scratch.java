package dev.outfall.mysql.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.sink.Diverged;
import dev.outfall.formats.ValueText;
import dev.outfall.mysql.catalog.Declared;
import dev.outfall.mysql.catalog.Kind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A temporary table that holds one batch in its target's own types, so that each step of a keyed
 * write is one statement. Making and dropping it commits nothing.
 */
final class Scratch {
  static final String NAME = "_outfall_rows_";
  static final String LINE = "_outfall_line";
  static final String GONE = "_outfall_gone";

  private final WriteSession session;
  private final Lines lines;
  private final Target target;

  /** Loads the lines, without those that the types refuse. */
  Scratch(WriteSession session, Lines lines, byte[] bytes) {
    this.session = session;
    this.lines = lines;
    target = lines.target;
    Map<String, Declared> columns = new LinkedHashMap<>();
    target.pairs.forEach(pair -> columns.put(pair.sql(), pair.column().type()));
    columns.put(LINE, Declared.of(Kind.INT));
    columns.put(GONE, Declared.of(Kind.TINYINT));
    lines.unsent.forEach(pair -> columns.put(unsent(pair), Declared.of(Kind.TINYINT)));
    if (!lines.unsent.isEmpty()) {
      target.key.forEach(pair -> columns.put(former(pair), pair.column().type()));
    }
    StringJoiner definition = new StringJoiner(", ");
    List<WriteSession.Slot> slots = new ArrayList<>();
    columns.forEach(
        (name, type) -> {
          Declared spelled =
              type.hidesLabels() ? Declared.of(Kind.TEXT).collated(type.collation()) : type;
          definition.add(
              name + " " + spelled.sql() + (name.equals(LINE) ? " PRIMARY KEY" : " NULL"));
          slots.add(WriteSession.Slot.of(name, type));
        });
    session.sql.execute("DROP TEMPORARY TABLE IF EXISTS " + NAME);
    session.sql.execute("CREATE TEMPORARY TABLE " + NAME + " (" + definition + ") ENGINE=InnoDB");
    session.sifting(lines, (from, to) -> session.load(NAME, slots, lines, bytes, from, to));
    if (!lines.unsent.isEmpty()) {
      keepUnsentValues();
    }
  }

  /** Returns the condition on {@code s} for the deletes, or for the other lines, of a range. */
  static String range(int from, int to, boolean gone) {
    return "s.%s >= %s AND s.%1$s < %s AND s.%s = %s".formatted(LINE, from, to, GONE, gone ? 1 : 0);
  }

  /** Returns the condition that two values are the same, whatever their collation says. */
  static String same(String a, String b, Declared type, String equals) {
    String plain = a + " " + equals + " " + b;
    return type.collates() ? plain + " AND " + bytesOf(a) + " " + equals + " " + bytesOf(b) : plain;
  }

  static String bytesOf(String text) {
    return "CAST(CONVERT(" + text + " USING utf8mb4) AS BINARY)";
  }

  /** Returns the condition that {@code t} has the key that {@code s} holds in some columns. */
  String keyed(Function<Target.Pair, String> column) {
    return target.key.stream()
        .map(pair -> same("t." + pair.sql(), "s." + column.apply(pair), pair.column().type(), "="))
        .collect(joining(" AND "));
  }

  /**
   * Returns the condition that the outer join found no {@code t}. IS NULL would find a zero date.
   */
  String unmatched() {
    return "t." + target.key.get(0).sql() + " <=> NULL";
  }

  /** This comes before any change, since a row may have moved to another key. */
  private void keepUnsentValues() {
    String lacking =
        lines.unsent.stream().map(pair -> "s." + unsent(pair)).collect(joining(" OR ", "(", ")"));
    String stored = target.table.sql() + " AS t ON " + keyed(Scratch::former);
    for (int line :
        session.sql.query(
            "SELECT s.%s FROM %s AS s LEFT JOIN %s WHERE %s AND %s LIMIT 1 LOCK IN SHARE MODE"
                .formatted(LINE, NAME, stored, lacking, unmatched()),
            row -> row.getInt(1))) {
      int row = lines.row(line);
      throw Diverged.noRowToKeep(
          IntStream.range(0, target.key.size())
              .mapToObj(part -> ValueText.of(lines.formerKey(part, row), row))
              .collect(joining(", ", "(", ")")));
    }
    for (Target.Pair pair : lines.unsent) {
      session.change(
          "UPDATE %s AS s STRAIGHT_JOIN %s SET s.%s = t.%3$s WHERE s.%s"
              .formatted(NAME, stored, pair.sql(), unsent(pair)));
    }
  }

  private static String unsent(Target.Pair pair) {
    return "_outfall_unsent_" + pair.field();
  }

  private static String former(Target.Pair pair) {
    return "_outfall_former_" + pair.field();
  }
}
