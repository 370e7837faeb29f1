package dev.outfall.jdbc.ddl;

import dev.outfall.api.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** All that a migration will do to its destination, and all that it will not. */
public final class Blueprint {
  private final Map<String, Step> steps = new LinkedHashMap<>();

  /** The settings that the statements need, for a person who runs them. */
  public String preamble = "";

  /** Whether its statements are the source's own. */
  public boolean alike;

  public final List<TableName> tables = new ArrayList<>();
  public final Set<LeftBehind> leftBehind = new LinkedHashSet<>();

  /** Says where a column does not get the type that one would expect. */
  public final List<String> notes = new ArrayList<>();

  /** The source's generated columns, and whether the destination computes each too. */
  public final Map<String, Boolean> generated = new LinkedHashMap<>();

  /** Spells a statement for the database's own client. */
  public UnaryOperator<String> printing = UnaryOperator.identity();

  /** Returns the statements for a person who wants to read or run them. */
  public List<String> script() {
    return Stream.concat(
            Stream.of(preamble).filter(sql -> !sql.isEmpty()),
            steps().stream().map(Step::sql).map(printing))
        .toList();
  }

  public void add(Step step) {
    steps.putIfAbsent(step.sql(), step);
  }

  public void leave(String what, String text, String reason) {
    leftBehind.add(new LeftBehind(what, text, reason));
  }

  /** Returns the steps in the order in which they run. */
  public List<Step> steps() {
    return steps.values().stream().sorted(Comparator.comparing(Step::phase)).toList();
  }
}
