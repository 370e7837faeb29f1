package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Many writers and one commit. */
final class WriterChecks {
  private static final Row A = row(1, "a");
  private static final Row B = row(2, "b");
  private static final Row C = row(3, "c");

  private final Checklist list;
  private final Table table;

  private WriterChecks(Checklist list) {
    this.list = list;
    table = list.plainTable();
  }

  static void addTo(Checklist list, boolean truncates) {
    if (!list.has(Feature.MANY_WRITERS)) {
      return;
    }
    WriterChecks checks = new WriterChecks(list);
    list.addBoth("writers start together, before the committer and the table", checks::together);
    list.addBoth("a fresh committer repeats a commit, which changes nothing", checks::repeats);
    list.addCheckpointed(
        "writers live for many epochs, with gaps and idle ones", checks::longLived);
    list.addCheckpointed("pending epochs commit one by one after a restart", checks::restores);
    if (list.transactional()) {
      list.addBoth(
          "only what the commit names shows, and abort keeps what is prepared",
          checks::losesAttempts);
    }
    if (list.implementsAbility(TableLookup.class) && list.has(WriteMode.REPLACE)) {
      list.addCheckpointed("writers without rows create the table", checks::createsEmpty);
    }
    if (list.has(WriteMode.REPLACE)) {
      list.add("writers replace a table together, with no rows too", WriterChecks::replaces);
      list.addCheckpointed("a writer's replace lasts for one epoch", WriterChecks::replacesOnce);
      list.addCheckpointed(
          "writers refuse a table with rows, unless those are their job's", checks::refusesRows);
    }
    for (WriteMode mode : List.of(WriteMode.UPSERT, WriteMode.MERGE)) {
      if (list.has(mode)) {
        list.add(
            mode + " takes the writers' rows in order",
            trial -> checks.updates(trial, Table.of(mode, "id")));
      }
    }
    if (list.has(WriteMode.MERGE) && truncates) {
      list.add("merge takes the writers' deletes and truncates in order", checks::merges);
    }
    if (list.has(WriteMode.DELETE)) {
      list.add("delete takes keys from several writers", checks::deletes);
    }
  }

  private void together(Trial trial) throws Exception {
    Job job = new Job(trial);
    CyclicBarrier start = new CyclicBarrier(3);
    List<Callable<List<VersionedBytes>>> tasks = new ArrayList<>();
    for (Row row : List.of(A, B, C)) {
      Attempt writer = job.newWriter(0);
      tasks.add(
          () -> {
            start.await();
            writer.open().apply(table, row);
            return job.prepare(writer, 1);
          });
    }
    List<List<VersionedBytes>> prepared = new ArrayList<>();
    ExecutorService pool = Executors.newCachedThreadPool();
    try {
      for (Future<List<VersionedBytes>> task : pool.invokeAll(tasks)) {
        prepared.add(task.get());
      }
    } finally {
      pool.shutdownNow();
    }
    job.commit(0, prepared);
    trial.expect(table, A, B, C);
  }

  private void repeats(Trial trial) throws Exception {
    Job job = new Job(trial);
    Commit commit = job.commit(0, List.of(job.task(0, table, A), job.task(0, table, B)));
    CommitOutcome again = job.committer().sink.commit(commit);
    trial.expect(table, A, B);
    if (list.transactional() || !again.equals(CommitOutcome.COMMITTED)) {
      assertThat(again).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    }
  }

  private void longLived(Trial trial) throws Exception {
    Job job = new Job(trial);
    Attempt one = job.writer(1);
    Attempt two = job.writer(1);
    Attempt committer = job.committer();
    two.ensure(table);
    one.apply(table, A);
    committer.commit(job.commitOf(1, List.of(job.prepare(one, 2), job.prepare(two, 2))));
    assertThat(job.prepare(one, 3)).as("what an idle writer prepares").isEmpty();
    two.apply(table, B);
    List<VersionedBytes> early = job.prepare(two, 3);
    two.apply(table, C);
    committer.commit(job.commitOf(7, List.of(early, job.prepare(two, 8), job.prepare(one, 8))));
    committer.commit(job.commitOf(9, List.of()));
    trial.expect(table, A, B, C);
  }

  private void restores(Trial trial) throws Exception {
    Job job = new Job(trial);
    Commit first = job.commit(1, List.of(job.task(1, table, A)));
    Commit second = job.commitOf(2, List.of(job.task(2, table, B)));
    Commit third = job.commitOf(4, List.of(job.task(3, table, C)));
    job.fail();
    Attempt live = job.writer(5);
    live.apply(table, row(4, "live"));
    Attempt committer = job.committer();
    assertThat(committer.sink.commit(first))
        .isIn(CommitOutcome.ALREADY_COMMITTED, CommitOutcome.COMMITTED);
    committer.commit(second);
    committer.commit(third);
    committer.commit(job.commitOf(5, List.of(job.prepare(live, 6))));
    trial.expect(table, A, B, C, row(4, "live"));
  }

  private void losesAttempts(Trial trial) throws Exception {
    Job job = new Job(trial);
    job.task(0, table, row(1, "speculative"));
    Attempt crashed = job.writer(0);
    crashed.apply(table, row(2, "crashed"));
    crashed.crash();
    job.writer(0).apply(table, row(3, "stalled"));
    Attempt aborted = job.writer(0);
    aborted.apply(table, A);
    List<VersionedBytes> prepared = job.prepare(aborted, 1);
    aborted.apply(table, row(4, "aborted"));
    aborted.abort();
    trial.expect(table);
    job.commit(0, List.of(prepared));
    trial.expect(table, A);
  }

  private void createsEmpty(Trial trial) {
    Job job = new Job(trial);
    job.commit(0, List.of(job.task(0, table), job.task(0, table)));
    assertThat(((TableLookup) trial.open().sink).lookUp(table.name()).fields())
        .as("the columns of the table")
        .hasSameSizeAs(Row.FIELDS);
  }

  private static void replaces(Trial trial) throws Exception {
    Table replaced = Table.of(WriteMode.REPLACE, "id");
    trial.seed(replaced, row(1, "old"), C);
    Job job = new Job(trial);
    job.commit(
        0, List.of(job.task(0, replaced, A), job.task(0, replaced), job.task(0, replaced, B)));
    trial.expect(replaced, A, B);
    Job empty = new Job(trial);
    empty.commit(0, List.of(empty.task(0, replaced), empty.task(0, replaced)));
    trial.expect(replaced);
  }

  private static void replacesOnce(Trial trial) throws Exception {
    Table replaced = Table.of(WriteMode.REPLACE);
    Job job = new Job(trial);
    job.commit(0, List.of(job.task(0, replaced, C)));
    Attempt writer = job.writer(1);
    writer.apply(replaced, A);
    job.commit(1, List.of(job.prepare(writer, 2)));
    writer.apply(replaced, B);
    job.commit(2, List.of(job.prepare(writer, 3)));
    trial.expect(replaced, A, B);
  }

  private void refusesRows(Trial trial) throws Exception {
    Table guarded = table.onlyIfEmpty();
    Job job = new Job(trial);
    List<VersionedBytes> late = job.task(1, guarded, B);
    job.commit(0, List.of(job.task(0, guarded, A)));
    job.commit(1, List.of(late, job.task(1, guarded, C)));
    assertThatThrownBy(() -> new Job(trial).task(0, guarded, A))
        .isInstanceOfSatisfying(
            OutfallException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.CONFLICT));
    trial.expect(table, A, B, C);
  }

  private void updates(Trial trial, Table keyed) throws Exception {
    trial.seed(keyed, row(1, "old"), C);
    Job job = new Job(trial);
    job.commit(
        0,
        List.of(job.task(0, keyed, B, row(1, "first"), row(1, "second")), job.task(0, keyed, A)));
    trial.expect(keyed, A, B, C);
    if (list.has(Feature.VERSION_COLUMN)) {
      Table ruled = keyed.ruledBy("version");
      Job next = new Job(trial);
      next.commit(
          0,
          List.of(
              next.task(0, ruled, A.at(9), row(2, "older").at(0)),
              next.task(0, ruled, row(1, "lower").at(8))));
      trial.expect(keyed, A.at(9), B, C);
    }
  }

  private void merges(Trial trial) throws Exception {
    Table keyed = Table.of(WriteMode.MERGE, "id");
    trial.seed(keyed, row(9, "old"));
    Job job = new Job(trial);
    job.commit(
        0,
        List.of(
            job.task(0, keyed, row(7, "early"), row(8, "early")),
            job.task(0, keyed, Row.TRUNCATE, A, Row.delete(2), C),
            job.task(0, keyed, B, Row.delete(3))));
    trial.expect(keyed, A, B);
    if (list.has(Feature.SOFT_DELETE)) {
      Table soft = keyed.deletingSoftly();
      Job next = new Job(trial);
      next.commit(
          0, List.of(next.task(0, soft, C, Row.delete(1)), next.task(0, soft, Row.delete(3))));
      trial.expect(soft, A.deleted(), B, C.deleted());
    }
  }

  private void deletes(Trial trial) throws Exception {
    Table keyed = Table.of(WriteMode.DELETE, "id");
    trial.seed(keyed.under(list.plainMode()), A, B, C);
    Job job = new Job(trial);
    job.commit(0, List.of(job.task(0, keyed, A), job.task(0, keyed, C, row(9, "missing"))));
    trial.expect(keyed, B);
  }
}
