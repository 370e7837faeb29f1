package dev.outfall.postgres.apply;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.Bisection;
import dev.outfall.postgres.client.PgErrors;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.Conversion;
import java.util.List;
import java.util.Optional;

/** Refuses, by row and column, a staged value that its column would alter or cannot read. */
public final class ValueCheck {

  private static final int LONGEST_SHOWN = 80;

  private final PgSession session;
  private final Fill fill;
  private final BadRows bad;
  private final String stage;
  private final List<Conversion> tested;

  private ValueCheck(PgSession session, Fill fill, String stage, BadRows bad) {
    this.bad = bad;
    this.session = session;
    this.fill = fill;
    this.stage = stage;
    tested = fill.conversions().stream().filter(c -> c.unchanged().isPresent()).toList();
  }

  public static void run(PgSession session, Fill fill, BadRows bad) {
    fill.load()
        .stage()
        .tables()
        .forEach(table -> new ValueCheck(session, fill, table.sql(), bad).run());
  }

  private void run() {
    if (tested.isEmpty() || fault(tested, "true").isEmpty()) {
      return;
    }
    // A failed cast does not say in which row.
    Places places = Places.of(session, stage);
    Bisection.run(
        places.count(),
        (from, to) ->
            fault(tested, places.between(from, to))
                .map(why -> new OutfallException(ErrorCode.BAD_ROW, why)),
        (error, place) -> {
          String row = places.between(place, place + 1);
          String reason =
              tested.stream()
                  .flatMap(
                      conversion ->
                          fault(List.of(conversion), row)
                              .map(why -> misfit(conversion, row, why))
                              .stream())
                  .findFirst()
                  .orElse(error.reason());
          if (!bad.tolerated()) {
            throw refusal(row, reason);
          }
          bad.reject(fill.load(), List.of(places.ctid(place)), reason);
        });
    bad.remove();
  }

  private String misfit(Conversion conversion, String row, String why) {
    return "column \"%s\" is %s and cannot take \"%s\": %s"
        .formatted(
            conversion.column().name(),
            conversion.column().type().name(),
            shown(conversion.source(), row),
            conversion.remedy().map(remedy -> why + ". " + remedy).orElse(why));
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

  private OutfallException refusal(String row, String reason) {
    List<String> key = fill.target().resource().key();
    if (key.isEmpty()) {
      key = fill.target().columns().subList(0, 1);
    }
    return new OutfallException(
            ErrorCode.BAD_ROW,
            "in the row with "
                + key.stream().map(name -> name + "=" + shown(name, row)).collect(joining(", "))
                + ", "
                + reason)
        .hint("Mend the value, change the column's type, or write to a new table with --into.");
  }

  private String shown(String column, String row) {
    String sql =
        "SELECT left(%s::text, %s) FROM %s WHERE %s"
            .formatted(Sql.quote(column), LONGEST_SHOWN, stage, row);
    return session.first(sql).orElse("NULL");
  }
}
