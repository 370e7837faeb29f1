package dev.outfall.migrate;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Causes;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.ddl.Blueprint;
import dev.outfall.jdbc.ddl.Dialect;
import dev.outfall.jdbc.ddl.Step;
import dev.outfall.jdbc.schema.Phase;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Runs the steps of a blueprint that have not been done. */
final class Builder {
  private final Site site;
  private final Blueprint blueprint;
  private final int parallelism;
  private final Set<String> done;
  private final Map<Step, Integer> places = new HashMap<>();
  private final Map<Step, String> refused = new ConcurrentHashMap<>();
  private final Set<String> broken = new ConcurrentSkipListSet<>();

  Builder(Site site, Blueprint blueprint, int parallelism) {
    this.site = site;
    this.blueprint = blueprint;
    this.parallelism = site.dialect().buildsInParallel() ? parallelism : 1;
    done = site.reading(site.journal()::read).keySet();
    blueprint.steps().forEach(step -> places.put(step, places.size() + 1));
  }

  /** Returns a sentence for each constraint that the rows break. No later phase runs after one. */
  List<String> build(Predicate<Phase> which) {
    List<Step> steps =
        blueprint.steps().stream()
            .filter(step -> which.test(step.phase()))
            .filter(
                step ->
                    step.phase() == Phase.POSITIONS || !done.contains(Journal.digest(step.sql())))
            .toList();
    Map<Phase, List<Step>> stages =
        steps.stream()
            .collect(
                Collectors.groupingBy(
                    step -> step.phase().stage(), TreeMap::new, Collectors.toList()));
    for (Map.Entry<Phase, List<Step>> stage : stages.entrySet()) {
      if (!broken.isEmpty()) {
        break;
      } else if (stage.getKey().isParallel()) {
        sideBySide(stage.getValue());
      } else {
        inTurn(stage.getValue());
      }
    }
    refused.keySet().stream()
        .sorted(Comparator.comparing(places::get))
        .forEach(
            step ->
                blueprint.leave(step.what(), step.fallback(), requireNonNull(refused.get(step))));
    return List.copyOf(broken);
  }

  private void sideBySide(List<Step> steps) {
    ExecutorService threads = Executors.newFixedThreadPool(parallelism);
    try {
      CompletableFuture.allOf(
              steps.stream()
                  .collect(
                      Collectors.groupingBy(Step::table, LinkedHashMap::new, Collectors.toList()))
                  .values()
                  .stream()
                  .map(ofTable -> CompletableFuture.runAsync(() -> inTurn(ofTable), threads))
                  .toArray(CompletableFuture<?>[]::new))
          .join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    } finally {
      threads.shutdown();
    }
  }

  /** A view may need one that comes after it, so what was refused is tried while others succeed. */
  private void inTurn(List<Step> steps) {
    try (Session session = site.dialect().connect(true)) {
      for (List<Step> left = steps; !left.isEmpty(); ) {
        left.forEach(step -> run(session, step));
        List<Step> again =
            left.stream()
                .filter(step -> step.phase() == Phase.DEPENDENTS && refused.containsKey(step))
                .toList();
        left = again.size() < left.size() ? again : List.of();
      }
    }
  }

  private void run(Session session, Step step) {
    Dialect dialect = site.dialect();
    refused.remove(step);
    // Its key was refused, so there is nothing to test.
    if (step.phase() == Phase.VALIDATION
        && refused.keySet().stream()
            .anyMatch(
                other ->
                    other.what().equals(step.what()) && other.fallback().equals(step.fallback()))) {
      return;
    } else if (step.checksFirst() && findsOffender(session, step)) {
      return;
    }
    try {
      dialect.transaction(
          session,
          () -> {
            boolean needed = step.skipIf().isEmpty() || session.first(step.skipIf()).isEmpty();
            if (needed) {
              session.execute(step.sql());
            }
            return record(session, step, needed ? step.undo() : "");
          });
    } catch (OutfallException e) {
      Optional<SQLException> cause =
          Optional.ofNullable(e.getCause())
              .filter(SQLException.class::isInstance)
              .map(SQLException.class::cast);
      if (cause.filter(dialect::wasDone).isPresent() && step.phase() != Phase.DEPENDENTS) {
        dialect.transaction(session, () -> record(session, step, step.undo()));
      } else if (!e.retryable()
          && !step.fallback().isEmpty()
          && (cause.filter(dialect::lacksFeature).isPresent()
              || (step.phase() == Phase.DEPENDENTS && cause.isPresent()))) {
        refused.put(step, "the destination refuses it: " + e.reason());
      } else if (e.retryable() || !findsOffender(session, step)) {
        throw e.during("build the " + (step.what().isEmpty() ? "structure" : step.what()));
      }
    }
  }

  private Step record(Session session, Step step, String undo) {
    site.journal().put(session, Journal.digest(step.sql()), requireNonNull(places.get(step)), undo);
    return step;
  }

  private boolean findsOffender(Session session, Step step) {
    List<String> rows =
        step.offender().isEmpty()
            ? List.of()
            : site.dialect()
                .transaction(session, () -> session.list(step.offender(), Builder::show));
    rows.forEach(row -> broken.add("the " + step.what() + " is broken by the row with " + row));
    return !rows.isEmpty();
  }

  private static String show(ResultSet row) throws SQLException {
    StringJoiner values = new StringJoiner(", ");
    for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
      values.add(row.getMetaData().getColumnLabel(i) + "=" + row.getString(i));
    }
    return Causes.shorten(values.toString());
  }
}
