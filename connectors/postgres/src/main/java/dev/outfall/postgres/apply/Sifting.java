package dev.outfall.postgres.apply;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.postgres.client.PgErrors;
import dev.outfall.postgres.client.PgSession;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Takes the rows that their tables would refuse out of staging. */
public final class Sifting {
  private static final String FOREIGN_KEY = "23503";
  private static final String ANY_KEY = "23503|23505|23P01";

  private final PgSession session;
  private final BadRows bad;

  public Sifting(PgSession session, BadRows bad) {
    this.session = session;
    this.bad = bad;
  }

  /** Repeats a write of whole tables without their bad rows, for as long as more are found. */
  void until(Runnable write, List<Fill> fills) {
    for (Optional<OutfallException> fault = session.attempt(write);
        fault.isPresent();
        fault = session.attempt(write)) {
      long before = bad.count();
      Map<String, ConstraintCheck> checks = new LinkedHashMap<>();
      fills.forEach(
          fill -> checks.put(fill.table().name(), new ConstraintCheck(session, bad, fill)));
      checks.values().forEach(ConstraintCheck::values);
      boolean dangles = PgErrors.state(fault.get()).equals(FOREIGN_KEY);
      // A rejected row may be another's parent.
      for (long known = -1; known < bad.count(); ) {
        known = bad.count();
        checks.values().stream()
            .filter(check -> dangles || !check.constraints().altersRows())
            .forEach(check -> check.references(checks, table -> false));
      }
      fills.forEach(
          fill ->
              requireNonNull(checks.get(fill.table().name())).uniques(!fill.target().replaces()));
      if (bad.count() == before) {
        rehearse(parentsFirst(fills, checks), true, FOREIGN_KEY);
      }
      if (bad.count() == before) {
        throw fault.get();
      }
    }
  }

  /**
   * Finds what one of many writers can: it sees neither the others' rows nor epochs that wait.
   *
   * @param storedStay whether the rows that the table holds now will be there at the commit
   * @param written whether the job writes a table
   */
  public void inWriter(Fill fill, boolean storedStay, Predicate<String> written) {
    ConstraintCheck check = new ConstraintCheck(session, bad, fill);
    check.values();
    if (!check.constraints().altersRows()) {
      check.references(Map.of(), written);
    }
    check.uniques(storedStay);
    if (bad.tolerated() && check.constraints().opaque()) {
      // Not emptied, which would make the writers wait for each other.
      rehearse(List.of(fill), false, storedStay && !fill.target().keyed() ? FOREIGN_KEY : ANY_KEY);
    }
  }

  private void rehearse(List<Fill> fills, boolean emptying, String inconclusive) {
    session.trying(
        () -> {
          session.execute("SET CONSTRAINTS ALL IMMEDIATE");
          List<Rehearsal> all =
              fills.stream().map(fill -> new Rehearsal(session, bad, fill)).toList();
          for (int i = all.size() - 1; emptying && i >= 0; i--) {
            all.get(i).empty();
          }
          all.forEach(rehearsal -> rehearsal.run(inconclusive));
          return all;
        });
    bad.remove();
  }

  private static List<Fill> parentsFirst(List<Fill> fills, Map<String, ConstraintCheck> checks) {
    Map<String, Fill> waiting = new LinkedHashMap<>();
    fills.forEach(fill -> waiting.put(fill.table().name(), fill));
    List<Fill> ordered = new ArrayList<>();
    fills.forEach(fill -> visit(fill.table().name(), waiting, checks, ordered));
    return ordered;
  }

  private static void visit(
      String table,
      Map<String, Fill> waiting,
      Map<String, ConstraintCheck> checks,
      List<Fill> ordered) {
    Fill fill = waiting.remove(table);
    if (fill != null) {
      requireNonNull(checks.get(table))
          .constraints()
          .keys()
          .forEach(key -> visit(key.parent(), waiting, checks, ordered));
      ordered.add(fill);
    }
  }
}
