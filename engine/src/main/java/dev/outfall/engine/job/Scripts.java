package dev.outfall.engine.job;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SqlScripts;
import dev.outfall.engine.error.Errors;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The user's SQL for the destinations that are databases, in the order in which it runs. */
public record Scripts(List<Script> before, List<Script> after) {
  static final Scripts NONE = new Scripts(List.of(), List.of());

  // How a statement begins that can change no row. Any other may, through a view or a procedure.
  private static final Pattern LEAVES_ROWS =
      Pattern.compile(
          "(?i)(?:\\s|--[^\\r\\n]*)*+(?:\\z|(?:analyze|vacuum|reindex|cluster|checkpoint|optimize|grant|revoke|comment|notify|begin\\s*\\z|commit|pragma\\s+optimize|refresh\\s+materialized|(?:create|drop)\\s+(?:or\\s+replace\\s+)?(?:unique\\s+|materialized\\s+)?(?:index|view|statistics))\\b)");

  /**
   * One statement, or several.
   *
   * @param destination the place of the only one that it is for
   */
  public record Script(String sql, OptionalInt destination) {
    boolean isFor(Destination to) {
      return destination.orElse(to.place()) == to.place() && to.sinks().first instanceof SqlScripts;
    }
  }

  void check(List<Destination> destinations) {
    Map.of("--before", before, "--after", after)
        .forEach(
            (flag, scripts) -> {
              boolean met =
                  scripts.stream().allMatch(each -> destinations.stream().anyMatch(each::isFor));
              JobCheck.needs(true, flag, met, "a SQL database as its destination");
            });
  }

  /** Refuses to mend a table that {@code after} may have changed, say to blank a value. */
  public void requireUntouched(String written) {
    for (int i = 0; i < after.size(); i++) {
      if (mayChangeRows(after.get(i).sql())) {
        throw Errors.conflict(
                "that would undo what the SQL of --after number %s may have done to its rows"
                    .formatted(i + 1))
            .during("mend " + written)
            .hint("Copy the rows again instead, with a run that has that SQL and no --audit.");
      }
    }
  }

  public boolean mayChangeRows() {
    return Stream.concat(before.stream(), after.stream()).anyMatch(each -> mayChangeRows(each.sql));
  }

  /** Returns the SQL of {@code after} that may change rows. */
  List<String> changingRows() {
    return after.stream().map(Script::sql).filter(sql -> mayChangeRows(sql)).toList();
  }

  private static boolean mayChangeRows(String sql) {
    return !Stream.of(sql.split(";")).allMatch(each -> LEAVES_ROWS.matcher(each).lookingAt());
  }

  public void runBefore(Destination destination) {
    run(before, "before", destination, "No row was written.");
  }

  public void runAfter(Destination destination) {
    run(after, "after", destination, "The rows are committed.");
  }

  private static void run(List<Script> scripts, String when, Destination to, String rows) {
    for (int i = 0; i < scripts.size(); i++) {
      if (scripts.get(i).isFor(to)) {
        try (Sink sink = to.endpoint().start(to.errors()::writing).first) {
          ((SqlScripts) sink).run(scripts.get(i).sql());
        } catch (OutfallException e) {
          // It may have taken effect in part, so it is never tried again.
          throw new OutfallException(ErrorCode.CONFLICT, e.reason(), e)
              .during("run the SQL of --%s number %s in %s".formatted(when, i + 1, to.shown()))
              .hint(rows + " The SQL before it has run, and that after it has not.");
        }
      }
    }
  }
}
