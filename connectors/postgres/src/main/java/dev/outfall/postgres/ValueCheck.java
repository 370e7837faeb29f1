package dev.outfall.postgres;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import java.util.List;
import java.util.Optional;

/** Refuses, by row and column, a staged value that its column would alter or cannot read. */
final class ValueCheck {
  // More than a page can hold, so that page * SLOTS + slot orders rows as their ctid does.
  private static final long SLOTS = 2_048;
  private static final int LONGEST_SHOWN = 80;

  private final PgSession session;
  private final Fill fill;
  private final String stage;
  private final List<Conversion> tested;

  private ValueCheck(PgSession session, Fill fill, String stage) {
    this.session = session;
    this.fill = fill;
    this.stage = stage;
    tested = fill.conversions().stream().filter(c -> c.unchanged().isPresent()).toList();
  }

  static void run(PgSession session, Fill fill) {
    fill.load().stage().tables().forEach(table -> new ValueCheck(session, fill, table.sql()).run());
  }

  private void run() {
    if (tested.isEmpty() || fault(tested, "true").isEmpty()) {
      return;
    }
    // A failed cast does not say in which row, so halve the table until one is left.
    String pages = "SELECT pg_relation_size(?::regclass) / current_setting('block_size')::integer";
    long from = 0;
    long to = session.query(pages, row -> row.getLong(1), stage).get(0) * SLOTS;
    while (to - from > 1) {
      long middle = (from + to) >>> 1;
      if (fault(tested, between(from, middle)).isPresent()) {
        to = middle;
      } else {
        from = middle;
      }
    }
    String row = between(from, to);
    for (Conversion conversion : tested) {
      Optional<String> why = fault(List.of(conversion), row);
      if (why.isPresent()) {
        throw refusal(conversion, row, why.get());
      }
    }
    throw new OutfallException(ErrorCode.BAD_ROW, "a value does not fit the type of its column");
  }

  private Optional<String> fault(List<Conversion> conversions, String rows) {
    String all =
        conversions.stream().flatMap(c -> c.unchanged().stream()).collect(joining(" AND "));
    String sql = "SELECT bool_or(NOT (%s)) FROM %s WHERE %s".formatted(all, stage, rows);
    try {
      return session.trying(() -> session.test(sql))
          ? Optional.of("it would not arrive unchanged")
          : Optional.empty();
    } catch (OutfallException e) {
      if (e.code() == ErrorCode.BAD_ROW || PgErrors.state(e).equals("42601")) {
        return Optional.of(e.reason());
      }
      throw e;
    }
  }

  private OutfallException refusal(Conversion conversion, String row, String why) {
    List<String> key = fill.target().resource().key();
    if (key.isEmpty()) {
      key = fill.target().columns().subList(0, 1);
    }
    return new OutfallException(
            ErrorCode.BAD_ROW,
            "in the row with %s, column \"%s\" is %s and cannot take \"%s\": %s"
                .formatted(
                    key.stream().map(name -> name + "=" + shown(name, row)).collect(joining(", ")),
                    conversion.column().name(),
                    conversion.column().type().name(),
                    shown(conversion.source(), row),
                    why))
        .hint("Mend the value, change the column's type, or write to a new table with --into.");
  }

  private String shown(String column, String row) {
    String sql =
        "SELECT left(%s::text, %s) FROM %s WHERE %s"
            .formatted(Sql.quote(column), LONGEST_SHOWN, stage, row);
    return session.first(sql).orElse("NULL");
  }

  private static String between(long from, long to) {
    return "ctid >= '(%s,%s)' AND ctid < '(%s,%s)'"
        .formatted(from / SLOTS, from % SLOTS, to / SLOTS, to % SLOTS);
  }
}
