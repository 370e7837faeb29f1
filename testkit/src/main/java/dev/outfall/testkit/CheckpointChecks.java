package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.sink.Sink;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** What a sink that holds checkpoints stores, and how other instances find it. */
final class CheckpointChecks {
  private final Checklist list;
  private final Table table;

  private CheckpointChecks(Checklist list) {
    this.list = list;
    table = list.plainTable();
  }

  static void addTo(Checklist list, boolean peeksDuringAnEpoch) {
    if (!list.has(Feature.HOLDS_CHECKPOINT)) {
      return;
    }
    CheckpointChecks checks = new CheckpointChecks(list);
    list.addCheckpointed("open returns each pipeline's last commit", checks::keepsProgress);
    list.addCheckpointed("an old commit does not move the checkpoint back", checks::neverGoesBack);
    list.addCheckpointed(
        "another instance finds an epoch already committed", checks::findsCommitted);
    list.addCheckpointed(
        "another instance does not claim to commit what it never wrote", checks::commitsForAnother);
    list.addCheckpointed(
        "peek shows what is committed and disturbs no run",
        trial -> checks.peeks(trial, peeksDuringAnEpoch));
    list.addCheckpointed("forget drops the chosen positions and no rows", checks::forgets);
  }

  /** Uses a fresh instance that is never opened. */
  static void withStore(Trial trial, Consumer<ProgressStore> use) {
    try (Sink sink = trial.newSink()) {
      assertThat(sink).as("a sink that holds checkpoints").isInstanceOf(ProgressStore.class);
      use.accept((ProgressStore) sink);
    }
  }

  private static void expectPeeked(Trial trial, Commit... commits) {
    withStore(
        trial,
        store ->
            assertThat(store.peek().stream().map(seen -> List.of(seen.epoch(), seen.checkpoint())))
                .as("what peek returns")
                .containsExactlyInAnyOrderElementsOf(
                    Stream.of(commits)
                        .map(made -> List.of(made.epoch(), made.checkpoint().orElseThrow()))
                        .toList()));
  }

  private Commit commitAsAnotherPipeline(Trial trial) {
    try (Attempt other = trial.attempt(trial.seat().of("it's another")).open()) {
      assertThat(other.found()).as("the progress of a new pipeline").isEmpty();
      other.apply(table.named("foreign_items"), row(1, "other"));
      return other.commit();
    }
  }

  private void keepsProgress(Trial trial) {
    trial.seed(table, row(1, "a"));
    Commit last = trial.seed(table, row(2, "b"));
    commitAsAnotherPipeline(trial);
    trial.expectProgress(last);
    try (Attempt idle = trial.open()) {
      idle.ensure(table);
      last = idle.commit();
    }
    trial.expectProgress(last);
  }

  private void neverGoesBack(Trial trial) throws Exception {
    Attempt attempt = trial.open();
    attempt.apply(table, row(1, "a"));
    Commit first = attempt.commit();
    attempt.apply(table, row(2, "b"));
    Commit second = attempt.commit();
    assertThat(attempt.sink.commit(first)).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    trial.expectProgress(second);
    trial.expect(table, row(1, "a"), row(2, "b"));
  }

  private void findsCommitted(Trial trial) throws Exception {
    Commit commit = trial.seed(table, row(1, "a"));
    assertThat(trial.open().sink.commit(commit)).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    trial.expect(table, row(1, "a"));
  }

  private void commitsForAnother(Trial trial) throws Exception {
    Commit seeded = trial.seed(table, row(1, "a"));
    Attempt first = trial.open();
    first.apply(table, row(2, "b"));
    Commit pending = first.prepare();
    first.crash();
    try (Attempt second = trial.open()) {
      CommitOutcome outcome = second.sink.commit(pending);
      if (list.has(Feature.MANY_WRITERS) && outcome.equals(CommitOutcome.COMMITTED)) {
        trial.expect(table, row(1, "a"), row(2, "b"));
        return;
      }
      assertThat(outcome)
          .as("the outcome of committing an epoch whose rows were lost with another instance")
          .isNotIn(CommitOutcome.COMMITTED, CommitOutcome.ALREADY_COMMITTED);
    } catch (OutfallException refused) {
      // That is no claim of success either.
    }
    trial.expectProgress(seeded);
    if (list.transactional()) {
      trial.expect(table, row(1, "a"));
    }
  }

  private void peeks(Trial trial, boolean duringAnEpoch) throws Exception {
    expectPeeked(trial);
    Commit other = commitAsAnotherPipeline(trial);
    Attempt live = trial.open();
    expectPeeked(trial, other);
    live.apply(table, row(1, "a"));
    Commit first = live.commit();
    live.apply(table, row(2, "b"));
    Commit second = live.prepare();
    if (duringAnEpoch) {
      expectPeeked(trial, other, first);
    }
    live.commit(second);
    expectPeeked(trial, other, second);
    trial.expect(table, row(1, "a"), row(2, "b"));
  }

  private void forgets(Trial trial) throws Exception {
    withStore(trial, store -> store.forget(Trial.PIPELINE, Progress.ALL_TABLES));
    Commit other = commitAsAnotherPipeline(trial);
    Table kept = table.named("kept");
    Attempt attempt = trial.open();
    attempt.ensure(kept);
    attempt.apply(table, row(1, "a"));
    Commit both = attempt.commit();
    attempt.close();

    withStore(trial, store -> store.forget(Trial.PIPELINE, table.name()::equals));
    Map<TableName, VersionedBytes> left =
        new HashMap<>(both.checkpoint().orElseThrow().positions());
    left.remove(table.name());
    trial.expectProgress(new Commit(both.epoch(), List.of(), Optional.of(new Checkpoint(left))));

    withStore(trial, store -> store.forget(Trial.PIPELINE, Progress.ALL_TABLES));
    expectPeeked(trial, other);
    assertThat(trial.open().found()).as("the progress after forget").isEmpty();
    trial.expect(table, row(1, "a"));
  }
}
