package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.WriteMode;
import java.util.ArrayList;
import java.util.List;

/** When writes show, and what a commit does when it is repeated or has several tables. */
final class CommitChecks {
  private static final Row OLD = row(1, "old");
  private static final Row NEW = row(2, "new");

  private final Checklist list;
  private final Table table;

  private CommitChecks(Checklist list) {
    this.list = list;
    table = list.plainTable();
  }

  static void addTo(Checklist list) {
    CommitChecks checks = new CommitChecks(list);
    if (list.transactional()) {
      list.addBoth("nothing shows before the commit", checks::hidesUntilCommit);
    } else if (list.buffers()) {
      list.addBoth("a batch shows once prepare returns", checks::showsAfterPrepare);
    } else if (list.plainMode() != WriteMode.REPLACE) {
      list.addBoth("a batch shows once apply returns", checks::showsAfterApply);
    }
    if (list.has(WriteMode.REPLACE)) {
      list.add("readers see the old rows until a replace commits", CommitChecks::replacesWhole);
    }
    list.addBoth("a repeated commit changes nothing", checks::repeats);
    list.addCheckpointed("one instance commits many epochs, empty ones too", checks::manyEpochs);
    list.addBoth("one epoch writes several tables", checks::writesSeveralTables);
    if (list.has(Feature.ATOMIC_ACROSS_TABLES) && list.has(WriteMode.APPEND)) {
      list.addBoth("a failure in one table leaves the others as they were", CommitChecks::atomic);
    }
  }

  private void hidesUntilCommit(Trial trial) throws Exception {
    Attempt first = trial.open();
    first.apply(table, OLD);
    Commit commit = first.prepare();
    trial.expect(table);
    first.commit(commit);
    first.close();

    Attempt second = trial.open();
    second.apply(table, NEW);
    trial.expect(table, OLD);
    commit = second.prepare();
    trial.expect(table, OLD);
    second.commit(commit);
    trial.expect(table, list.afterBoth(OLD, NEW));
  }

  private void showsAfterApply(Trial trial) throws Exception {
    trial.open().apply(table, NEW);
    trial.expect(table, NEW);
  }

  private void showsAfterPrepare(Trial trial) throws Exception {
    Attempt attempt = trial.open();
    attempt.apply(table, NEW);
    attempt.prepare();
    trial.expect(table, NEW);
  }

  private static void replacesWhole(Trial trial) throws Exception {
    Table replaced = Table.of(WriteMode.REPLACE);
    trial.seed(replaced, OLD);
    Attempt attempt = trial.open();
    attempt.apply(replaced, NEW);
    attempt.prepare();
    trial.expect(replaced, OLD);
    attempt.abort();
    trial.expect(replaced, OLD);
  }

  private void repeats(Trial trial) throws Exception {
    Attempt attempt = trial.open();
    attempt.apply(table, NEW);
    CommitOutcome again = attempt.sink.commit(attempt.commit());
    trial.expect(table, NEW);
    // A sink whose commit has nothing to do cannot tell the first from the second.
    if (list.transactional() || !again.equals(CommitOutcome.COMMITTED)) {
      assertThat(again).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    }
  }

  private void manyEpochs(Trial trial) throws Exception {
    List<Row> rows = new ArrayList<>();
    for (int epoch = 0; epoch < 20; epoch++) {
      List<List<Row>> batches = new ArrayList<>();
      while (batches.size() < epoch % 3) {
        Row next = row(rows.size(), "epoch " + epoch);
        rows.add(next);
        batches.add(List.of(next));
      }
      trial.writeBatches(table, batches);
    }
    trial.expect(table, rows.toArray(Row[]::new));
  }

  private void writesSeveralTables(Trial trial) throws Exception {
    Table other = table.named("others");
    Attempt attempt = trial.open();
    attempt.ensure(table);
    attempt.ensure(other);
    attempt.apply(table, row(1, "a"));
    attempt.apply(other, row(1, "b"));
    attempt.apply(table, row(2, "c"));
    attempt.commit();
    trial.expect(table, row(1, "a"), row(2, "c"));
    trial.expect(other, row(1, "b"));
  }

  /** Appending a key twice is what most stores refuse, some of them as late as the commit. */
  private static void atomic(Trial trial) throws Exception {
    for (int clashing = 0; clashing < 2; clashing++) {
      Table keyed = Table.of(WriteMode.APPEND, "id");
      List<Table> tables = List.of(keyed.named("a" + clashing), keyed.named("b" + clashing));
      tables.forEach(each -> trial.seed(each, OLD));
      Table innocent = tables.get(1 - clashing);
      try (Attempt attempt = trial.open()) {
        try {
          tables.forEach(attempt::ensure);
          tables.forEach(each -> attempt.apply(each, each.equals(innocent) ? NEW : OLD));
          attempt.commit();
        } catch (OutfallException refused) {
          attempt.abort();
          trial.expect(innocent, OLD);
          trial.expect(tables.get(clashing), OLD);
          continue;
        }
      }
      trial.expect(innocent, OLD, NEW);
    }
  }
}
