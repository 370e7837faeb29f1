package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** An abort, and a crash, after each step of a run. */
final class RecoveryChecks {
  private static final Row OLD = row(1, "old");
  private static final Row NEW = row(2, "new");
  private static final List<String> STEPS =
      List.of("create", "open", "ensureSchema", "apply", "prepare", "commit");

  private final Checklist list;
  private final Table table;

  private RecoveryChecks(Checklist list) {
    this.list = list;
    table = list.plainTable();
  }

  static void addTo(Checklist list) {
    RecoveryChecks checks = new RecoveryChecks(list);
    for (String step : STEPS) {
      list.addBoth(
          "two aborts after " + step + " leave what was committed",
          trial -> checks.recovers(trial, step, RecoveryChecks::abortTwice));
      list.addBoth(
          "a crash after " + step + " leaves what was committed",
          trial -> checks.recovers(trial, step, Attempt::crash));
    }
    list.addBoth("abort is safe after an open that was cancelled", checks::abortsCancelledOpen);
    if (list.transactional()) {
      list.addBoth("a crash in the first epoch leaves no rows behind", checks::crashesAtFirst);
    }
  }

  private static void abortTwice(Attempt attempt) {
    attempt.sink.abort();
    attempt.abort();
  }

  private void recovers(Trial trial, String step, Consumer<Attempt> end) throws Exception {
    Commit seeded = trial.seed(table, OLD);
    Attempt attempt = trial.attempt(trial.seat());
    Optional<Commit> committed = runThrough(step, attempt);
    end.accept(attempt);

    Attempt next = trial.open();
    if (trial.seat().checkpointed() && list.has(Feature.HOLDS_CHECKPOINT)) {
      next.expectOpenedAfter(committed.orElse(seeded));
    }
    boolean kept = committed.isPresent() || (!list.transactional() && reaches(step, "apply"));
    if (list.buffers() && step.equals("apply")) {
      // The row was under way, so the next run sends it again, and it may arrive twice.
      next.apply(table, NEW);
      next.commit();
      assertThat(trial.rows(table)).containsOnly(OLD, NEW).containsOnlyOnce(OLD);
    } else if (kept) {
      trial.expect(table, list.afterBoth(OLD, NEW));
    } else {
      trial.expect(table, OLD);
      next.apply(table, NEW);
      next.commit();
      trial.expect(table, list.afterBoth(OLD, NEW));
    }
  }

  /** Returns the commit, if the run got so far. */
  private Optional<Commit> runThrough(String last, Attempt attempt) {
    if (reaches(last, "open")) {
      attempt.open();
    }
    if (reaches(last, "ensureSchema")) {
      attempt.ensure(table);
    }
    if (reaches(last, "apply")) {
      attempt.apply(table, NEW);
    }
    if (last.equals("prepare")) {
      attempt.prepare();
    }
    return last.equals("commit") ? Optional.of(attempt.commit()) : Optional.empty();
  }

  private static boolean reaches(String last, String step) {
    return STEPS.indexOf(last) >= STEPS.indexOf(step);
  }

  private void abortsCancelledOpen(Trial trial) throws Exception {
    trial.seed(table, OLD);
    Attempt attempt = trial.attempt(trial.seat());
    attempt.sink.cancel();
    try {
      attempt.open();
    } catch (OutfallException gaveUp) {
      // It may as well succeed.
    }
    abortTwice(attempt);
    trial.expect(table, OLD);
  }

  private void crashesAtFirst(Trial trial) throws Exception {
    Attempt attempt = trial.open();
    attempt.apply(table, OLD);
    attempt.prepare();
    attempt.crash();
    trial.expect(table);
    trial.seed(table, NEW);
    trial.expect(table, NEW);
  }
}
