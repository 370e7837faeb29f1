package dev.outfall.mysql.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.sink.Diverged;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.mysql.catalog.Declared;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Applies one batch to its table, within the session's transaction. */
final class BatchWrite {
  private static final String MARK = "t." + Sql.quote(WritePolicy.DELETED_AT);

  private final WriteSession session;
  private final Lines lines;
  private final Target target;
  private final References.Watch keys;
  private final HiddenReferences hidden;
  private final String table;
  private final String columns;

  BatchWrite(WriteSession session, Lines lines, References.Watch keys) {
    this.session = session;
    this.lines = lines;
    this.keys = keys;
    target = lines.target;
    hidden = new HiddenReferences(session, target, keys);
    table = target.table.sql();
    columns = target.pairs.stream().map(Target.Pair::sql).collect(joining(", "));
  }

  /** Removes every row. TRUNCATE would commit, and show readers an empty table. */
  static void empty(WriteSession session, Target target, References.Watch keys) {
    keys.doubtAll();
    new HiddenReferences(session, target, keys).delete("DELETE FROM " + target.table.sql());
  }

  /** Gives the one value of the lines to every row. */
  static void fill(WriteSession session, Lines lines) {
    Target.Pair pair = lines.target.pairs.get(0);
    lines.send(bytes -> new Scratch(session, lines, bytes));
    session.change(
        "UPDATE %s AS t, %s AS s SET t.%s = s.%3$s%s"
            .formatted(
                lines.target.table.sql(),
                Scratch.NAME,
                pair.sql(),
                pair.column().stampsUpdates() ? "" : lines.target.sparingOthers()));
  }

  void run() {
    if (lines.truncates && target.policy.softDelete()) {
      session.change("UPDATE %s AS t SET %s WHERE %s IS NULL".formatted(table, marking(), MARK));
    } else if (lines.truncates) {
      empty(session, target, keys);
    }
    if (lines.count() > 0) {
      lines.send(this::write);
    }
  }

  private void write(byte[] bytes) {
    if (!lines.extended) {
      List<WriteSession.Slot> slots = slots();
      session.sifting(lines, (from, to) -> session.load(table, slots, lines, bytes, from, to));
    } else if (!appendsAsFresh(bytes)) {
      writeThrough(new Scratch(session, lines, bytes));
    }
  }

  /** Tries keyed rows as an append, and says whether that wrote them. */
  private boolean appendsAsFresh(byte[] bytes) {
    if (!target.seemsFresh.get() || !lines.gone.isEmpty() || !lines.unsent.isEmpty()) {
      return false;
    }
    List<WriteSession.Slot> slots = slots(WriteSession.Slot.SKIPPED, WriteSession.Slot.SKIPPED);
    if (session
        .attempt(() -> session.load(table, slots, lines, bytes, 0, lines.count()))
        .isEmpty()) {
      return true;
    }
    target.seemsFresh.set(false);
    return false;
  }

  private List<WriteSession.Slot> slots(WriteSession.Slot... more) {
    return Stream.concat(
            target.pairs.stream()
                .map(pair -> WriteSession.Slot.of(pair.sql(), pair.column().type())),
            Stream.of(more))
        .toList();
  }

  private void writeThrough(Scratch scratch) {
    boolean deletes = !lines.gone.isEmpty();
    boolean writes = lines.gone.cardinality() < lines.count();
    if (target.key.isEmpty()) {
      // A row is inserted before it is deleted, and twins are alike, so all inserts may come first.
      if (writes) {
        session.sifting(lines, this::append);
      }
      if (deletes) {
        keys.doubtAll();
        removeTwins();
      }
      return;
    }
    // Deletes come first, since a row may take over a unique value from one that goes.
    if (deletes) {
      session.sifting(lines, (from, to) -> delete(scratch, from, to));
    }
    if (writes) {
      session.sifting(lines, (from, to) -> upsert(scratch, from, to));
    }
  }

  private void append(int from, int to) {
    String range = Scratch.range(from, to, false);
    insert("WHERE " + range);
    keys.arrived(Scratch.NAME + " AS s", "s", range, target::writes);
  }

  private void delete(Scratch scratch, int from, int to) {
    String range = Scratch.range(from, to, true) + notOlder();
    if (target.policy.softDelete()) {
      session.change(
          "UPDATE %s SET %s WHERE %s AND %s IS NULL"
              .formatted(matched(scratch), marking(), range, MARK));
    } else {
      keys.leaving(matched(scratch), range, Set.of());
      hidden.delete("DELETE t FROM " + matched(scratch) + " WHERE " + range);
    }
  }

  /**
   * ON DUPLICATE KEY would write over a row whose key is equal only under its collation, or that
   * shares another unique value. Here such a row fails as a duplicate.
   */
  private void upsert(Scratch scratch, int from, int to) {
    String range = Scratch.range(from, to, false);
    StringJoiner set = new StringJoiner(", ");
    target.pairs.stream()
        .filter(pair -> !target.key.contains(pair))
        .forEach(pair -> set.add("t." + pair.sql() + " = s." + pair.sql()));
    if (target.policy.softDelete()) {
      set.add(MARK + " = NULL");
    }
    if (set.length() > 0) {
      keys.leaving(
          matched(scratch),
          range,
          target.key.stream().map(pair -> pair.column().name()).collect(Collectors.toSet()));
      hidden.update(
          "UPDATE %s SET %s WHERE %s%s".formatted(matched(scratch), set, range, notOlder()));
    }
    insert(
        "LEFT JOIN %s AS t ON %s WHERE %s AND %s"
            .formatted(table, scratch.keyed(Target.Pair::sql), range, scratch.unmatched()));
    keys.arrived(matched(scratch), "t", range, column -> true);
  }

  private void insert(String rest) {
    session.change(
        "INSERT INTO %s (%s) SELECT %s FROM %s AS s %s ORDER BY s.%s"
            .formatted(
                table,
                columns,
                target.pairs.stream().map(pair -> "s." + pair.sql()).collect(joining(", ")),
                Scratch.NAME,
                rest,
                Scratch.LINE));
  }

  /** Only a DELETE of a single table takes a LIMIT, so each row's values go through variables. */
  private void removeTwins() {
    StringJoiner values = new StringJoiner(", ");
    StringJoiner variables = new StringJoiner(", ");
    StringJoiner equal = new StringJoiner(" AND ");
    for (Target.Pair pair : target.pairs) {
      Declared type = pair.column().type();
      String value =
          switch (type.family()) {
            case JSON, OPAQUE -> "CAST(" + pair.sql() + " AS BINARY)";
            case BIT -> "CAST(" + pair.sql() + " AS UNSIGNED)";
            default -> pair.sql();
          };
      values.add(value);
      variables.add("@v" + pair.field());
      equal.add(Scratch.same(value, "@v" + pair.field(), type, "<=>"));
    }
    String read =
        "SELECT %s INTO %s FROM %s WHERE %s = "
            .formatted(values, variables, Scratch.NAME, Scratch.LINE);
    String delete = "DELETE FROM " + table + " WHERE " + equal + " LIMIT ";
    // Twins go together, since each DELETE steps over all that its transaction has removed.
    Map<ByteBuffer, List<Integer>> twins =
        session
            .sql
            .query(
                "SELECT %s FROM %s WHERE %s".formatted(Scratch.LINE, Scratch.NAME, Scratch.GONE),
                row -> row.getInt(1))
            .stream()
            .collect(Collectors.groupingBy(lines::values));
    for (List<Integer> same : twins.values()) {
      session.sql.execute(read + same.get(0));
      if (hidden.delete(delete + same.size()) != same.size()) {
        throw Diverged.noRowToDelete();
      }
    }
  }

  private String matched(Scratch scratch) {
    return "%s AS s STRAIGHT_JOIN %s AS t ON %s"
        .formatted(Scratch.NAME, table, scratch.keyed(Target.Pair::sql));
  }

  private String marking() {
    return MARK + " = UTC_TIMESTAMP(" + markDigits() + ")" + target.sparingOthers();
  }

  private int markDigits() {
    return Math.min(6, target.table.column(WritePolicy.DELETED_AT).orElseThrow().type().number(0));
  }

  private String notOlder() {
    return target
        .version
        .map(
            pair ->
                " AND (%s > %s) IS NOT TRUE"
                    .formatted(comparable("t.", pair), comparable("s.", pair)))
        .orElse("");
  }

  /**
   * Text goes by its bytes, as it does when the engine collapses a batch, and a number by value.
   */
  private String comparable(String alias, Target.Pair pair) {
    String value = alias + pair.sql();
    if (!pair.column().type().collates()) {
      return value;
    }
    return switch (ColumnType.of(target.resource.fields().get(pair.field()))) {
      case INT16, INT32, INT64, DECIMAL, NUMBER -> "CAST(" + value + " AS DECIMAL(65,25))";
      case FLOAT32, FLOAT64 -> "(" + value + " + 0e0)";
      case TIMESTAMP, INSTANT -> "CAST(REPLACE(" + value + ", 'Z', '') AS DATETIME(6))";
      default -> Scratch.bytesOf(value);
    };
  }
}
