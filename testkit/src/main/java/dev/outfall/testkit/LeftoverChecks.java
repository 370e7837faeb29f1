package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Leftovers;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.WriteMode;
import java.time.Duration;
import java.util.List;

/** What many writers staged is cleared once it cannot commit, and never before. */
final class LeftoverChecks {
  private static final Row A = row(1, "a");
  private static final Row B = row(2, "b");
  private static final Row C = row(3, "c");
  private static final Row LOST = row(9, "lost");
  private static final Duration LATE = Leftovers.LONGEST_WAIT.plusDays(1);

  private final Table table;

  private LeftoverChecks(Table table) {
    this.table = table;
  }

  static void addTo(Checklist list) {
    if (!list.has(Feature.MANY_WRITERS)
        || !list.transactional()
        || list.plainMode() == WriteMode.REPLACE) {
      return;
    }
    LeftoverChecks checks = new LeftoverChecks(list.plainTable());
    list.addCheckpointed("a commit clears lost attempts up to its epoch", checks::clearsLost);
    list.addCheckpointed(
        "a commit clears earlier lineages of its pipeline", checks::clearsLineages);
    list.add("a batch job's staging is cleared by age, and a stream's never", checks::clearsByAge);
    list.add("a failed batch job's staging is cleared, and no other's", checks::clearsFailed);
    list.addBoth("a run in one process leaves a cluster's staging alone", checks::localRunSpares);
    if (list.has(Feature.HOLDS_CHECKPOINT)) {
      list.addCheckpointed(
          "forgetting all of a pipeline clears its staging", checks::clearsOnReset);
    }
  }

  private void clearsLost(Trial trial) throws Exception {
    Job job = new Job(trial);
    List<VersionedBytes> lost = job.task(1, table, LOST);
    List<VersionedBytes> later = job.task(3, table, B);
    Commit commit = job.commit(2, List.of(job.task(2, table, A)));
    job.expectCleared(3, lost);
    List<VersionedBytes> straggler = job.task(2, table, LOST);
    assertThat(job.committer().sink.commit(commit)).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    job.expectCleared(3, straggler);
    job.commit(3, List.of(later));
    trial.expect(table, A, B);
  }

  private void clearsLineages(Trial trial) throws Exception {
    Job old = new Job(trial);
    Job other = new Job(trial, trial.seat().of("other"));
    Job job = new Job(trial);
    Job successor = new Job(trial);
    List<VersionedBytes> stale = old.task(5, table, LOST);
    List<VersionedBytes> foreign = other.task(0, table, B);
    Attempt committer = job.committer();
    List<VersionedBytes> newer = successor.task(0, table, C);
    committer.commit(job.commitOf(0, List.of(job.task(0, table, A))));
    old.expectCleared(5, stale);
    other.commit(0, List.of(foreign));
    successor.commit(0, List.of(newer));
    trial.expect(table, A, B, C);
  }

  private void clearsByAge(Trial trial) throws Exception {
    Job stream = new Job(trial, trial.seat().streaming());
    Job dead = new Job(trial);
    Job job = new Job(trial);
    List<VersionedBytes> saved = stream.task(0, table, B);
    List<VersionedBytes> stale = dead.task(0, table, LOST);
    job.committerAfter(LATE).commit(job.commitOf(0, List.of(job.task(0, table, A))));
    dead.expectCleared(0, stale);
    stream.commit(0, List.of(saved));
    trial.expect(table, A, B);
  }

  private void clearsFailed(Trial trial) throws Exception {
    Job failed = new Job(trial);
    Job beside = new Job(trial);
    Job done = new Job(trial);
    List<VersionedBytes> stale = failed.task(0, table, LOST);
    List<VersionedBytes> waiting = beside.task(0, table, B);
    done.commit(0, List.of(done.task(0, table, A)));
    done.fail();
    failed.fail();
    failed.expectCleared(0, stale);
    beside.commit(0, List.of(waiting));
    trial.expect(table, A, B);
  }

  private void localRunSpares(Trial trial) throws Exception {
    Job job = new Job(trial);
    List<VersionedBytes> waiting = job.task(0, table, B);
    try (Attempt local = trial.attempt(trial.seat())) {
      local.context.advance(LATE);
      local.open().apply(table, A);
      local.commit();
    }
    job.commit(0, List.of(waiting));
    trial.expect(table, A, B);
  }

  private void clearsOnReset(Trial trial) throws Exception {
    Job job = new Job(trial);
    Job other = new Job(trial, trial.seat().of("other"));
    List<VersionedBytes> stale = job.task(0, table, LOST);
    List<VersionedBytes> foreign = other.task(0, table, A);
    CheckpointChecks.withStore(trial, store -> store.forget(Trial.PIPELINE, Progress.ALL_TABLES));
    job.expectCleared(0, stale);
    other.commit(0, List.of(foreign));
    trial.expect(table, A);
  }
}
