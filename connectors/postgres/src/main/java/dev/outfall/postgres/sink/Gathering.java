package dev.outfall.postgres.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.jdbc.sink.PartWriter;
import dev.outfall.postgres.apply.BadRows;
import dev.outfall.postgres.apply.Switchover;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.Destination;
import dev.outfall.postgres.stage.KeyedRows;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.Target;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Joins what many writers staged for one table, so that a commit changes that table once. */
final class Gathering {
  // What an earlier release has staged lacks the numbers of its rows.
  private static final String HAS_COLUMN =
      "SELECT true FROM pg_attribute WHERE attrelid = ?::regclass AND attname = ?";

  private final List<Load> parts = new ArrayList<>();
  private @Nullable List<String> types;

  private Gathering() {}

  /** Moves the rows of all parts into their tables. */
  static void move(Destination destination, Commit commit, SinkContext context) {
    PgSession session = destination.session();
    List<Load> parts =
        commit.prepared().stream().map(Part::fromBytes).flatMap(List::stream).toList();
    PartTables.hold(
        session,
        parts.stream()
            .flatMap(part -> part.stage().tables().stream())
            .map(Stage.Table::sql)
            .toList());
    boolean first =
        parts.stream().anyMatch(part -> part.target().policy().onlyIfEmpty())
            && PgCheckpoints.readable(session).stream()
                .noneMatch(table -> PartWriter.hasCommitted(table.peek(), commit.epoch()));
    for (List<Load> round : rounds(destination, parts, first)) {
      new Switchover(destination, round, BadRows.refusing(session, context)).run();
    }
  }

  /**
   * Returns rounds that each hold a table once. There are several only where a table's parts differ
   * in their columns or their mode.
   *
   * @param first whether the job has committed nothing yet
   */
  private static List<List<Load>> rounds(Destination destination, List<Load> parts, boolean first) {
    Map<String, List<Gathering>> byTable = new LinkedHashMap<>();
    for (Load part : parts) {
      List<Gathering> all = byTable.computeIfAbsent(part.target().sql(), name -> new ArrayList<>());
      if (all.isEmpty() || !all.get(all.size() - 1).takes(part)) {
        all.add(new Gathering());
      }
      all.get(all.size() - 1).add(part);
    }
    List<List<Load>> rounds = new ArrayList<>();
    for (List<Gathering> all : byTable.values()) {
      boolean replaced = false;
      for (int i = 0; i < all.size(); i++) {
        if (rounds.size() == i) {
          rounds.add(new ArrayList<>());
        }
        Target target = all.get(i).target(first && i == 0, !replaced);
        replaced |= target.replaces();
        KeySpellings.check(destination, all.get(i).parts);
        rounds.get(i).add(all.get(i).load(destination.session(), target));
      }
    }
    return rounds;
  }

  private boolean takes(Load part) {
    Target own = parts.get(0).target();
    return own.settled().appending().equals(part.target().settled().appending())
        && (types == null || part.stage().tables().isEmpty() || types.equals(part.stage().types()));
  }

  private void add(Load part) {
    parts.add(part);
    if (!part.stage().tables().isEmpty()) {
      types = part.stage().types();
    }
  }

  private Target target(boolean mayRefuseRows, boolean mayReplace) {
    List<Target> all = parts.stream().map(Load::target).toList();
    Target one = all.get(0);
    return new Target(
        one.resource(),
        PartWriter.joined(all.stream().map(Target::policy).toList(), mayRefuseRows, mayReplace),
        one.schema(),
        List.of(),
        all.stream().allMatch(Target::expected));
  }

  private Load load(PgSession session, Target target) {
    List<String> staged = types == null ? target.naturalTypes() : types;
    Map<String, String> layout = Stage.layout(target, staged);
    Load sum = Load.empty(target, Stage.none(target), Optional.empty());
    List<String> queries = new ArrayList<>();
    List<Stage.Table> tables = new ArrayList<>();
    for (Load part : parts) {
      // Batches are numbered on from part to part, which keeps a key's rows in order.
      int earlier = sum.keyed().map(KeyedRows::batches).orElse(0);
      sum.keyed().ifPresent(rows -> rows.append(part.keyed().orElseThrow()));
      sum.count().add(part.rows());
      for (Stage.Table table : part.stage().tables()) {
        tables.add(table);
        boolean unnumbered =
            target.numbersRows() && !session.test(HAS_COLUMN, table.sql(), KeyedRows.ROW);
        queries.add(
            select(
                    layout,
                    name ->
                        unnumbered && name.equals(KeyedRows.ROW)
                            ? "0"
                            : Sql.quote(name)
                                + (name.equals(KeyedRows.BATCH) ? " + " + earlier : ""))
                + " FROM "
                + table.sql());
      }
    }
    String rows =
        queries.isEmpty()
            ? "(" + select(layout, name -> "NULL::" + layout.get(name)) + " WHERE false)"
            : union(queries);
    Stage stage = new Stage(rows + " AS staged", tables, staged, Stage.Fate.KEPT);
    if (sum.keyed().filter(keyed -> !keyed.unsentColumns().isEmpty()).isPresent()) {
      // Values that were not sent are settled by updates, which a query does not take.
      Stage.Table copy = new Stage.Table(tables.get(0).schema(), PartNote.newName());
      session.execute("CREATE UNLOGGED TABLE " + copy.sql() + " AS " + rows);
      stage = Stage.of(copy, staged, Stage.Fate.DROPPED);
    }
    return new Load(target, stage, Optional.empty(), sum.keyed(), sum.count());
  }

  private static String select(Map<String, String> layout, UnaryOperator<String> value) {
    return layout.keySet().stream()
        .map(name -> value.apply(name) + " AS " + Sql.quote(name))
        .collect(joining(", ", "SELECT ", ""));
  }

  /** In halves, since the server goes one call deeper for each link of a chain. */
  static String union(List<String> queries) {
    int half = queries.size() / 2;
    return "("
        + (half == 0
            ? queries.get(0)
            : union(queries.subList(0, half))
                + " UNION ALL "
                + union(queries.subList(half, queries.size())))
        + ")";
  }
}
