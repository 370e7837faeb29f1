package dev.outfall.engine.verify;

import static dev.outfall.engine.error.FailureSignal.supplying;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.TableRef;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.batch.BatchBuilder;
import dev.outfall.engine.batch.RowSubset;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.ReadStrategy;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.write.BadRow;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.FanOutDelivery;
import dev.outfall.engine.write.Lane;
import dev.outfall.engine.write.QueuedBatch;
import dev.outfall.engine.write.SinkSession;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Writes the rows that differ, as the source has them now. The caller holds the pipeline's fence
 * and is between two epochs, so no newer row can arrive before its commit.
 */
public final class Mender {
  /** By table, the keys that were written. */
  public final Map<TableName, Set<Long>> written = new HashMap<>();

  private final Map<String, Set<String>> rejected = new ConcurrentHashMap<>();
  private final Comparer comparer;
  private final FanOut fanOut;
  private final SinkSession session;

  public Mender(Comparer comparer, FanOut fanOut, SinkSession session) {
    this.comparer = comparer;
    this.fanOut = fanOut;
    this.session = session;
  }

  /** Refuses a pipeline whose destinations need not equal its source, or cannot be made to. */
  public static void requireMendable(Job job, String verb) {
    Verifier.requireComparable(job, verb);
    BiFunction<String, String, OutfallException> refusal =
        (reason, hint) -> Errors.usage(reason).during(verb + " " + job.errors().sink()).hint(hint);
    boolean polls = job.mode() == ReadStrategy.INCREMENTAL;
    if (job.destinations().stream().noneMatch(Mender::canMend)) {
      throw refusal.apply(
          "it cannot be written by key", "Write it again, with outfall run and --write replace.");
    } else if (polls && job.input().cursors().isEmpty()) {
      throw refusal.apply(
          "it keeps rows that the source may have let go, as from a file that was removed",
          "Mend a pipeline that reads a database by --cursor.");
    } else if (polls && job.rules().all().anyMatch(own -> own.isSetTo(WriteMode.APPEND))) {
      throw refusal.apply(
          "under --write append it keeps each row as it was read, also once that has changed",
          "Mend a pipeline that writes by key.");
    }
  }

  /** A row that is routed by the time would be written a second time, to another table. */
  static void requireStableRoutes(TableWrite write) {
    if (write.transform.routesByTime) {
      throw Errors.usage(
              "its rows are routed by the time of their run, so nothing tells where each belongs")
          .during("mend " + write.name())
          .about(write.name())
          .hint("Route by a column of the source, or leave this table out with --table.");
    }
  }

  public static boolean canMend(Destination destination) {
    return Comparer.canRead(destination) && destination.takes(WriteMode.MERGE);
  }

  /** Returns how many of a table's rows are bad rows, once the commit has been prepared. */
  public int badRows(TableName table) {
    return rejected.getOrDefault(table.toString(), Set.of()).size();
  }

  /**
   * Writes and commits. A table without a key is replaced, which only a full read may do here.
   *
   * @param committed the checkpoint that the destination stands at
   */
  public void mend(Map<TableName, Findings> tables, Checkpoint committed, Runnable commit) {
    List<TableWrite> before = session.tables.writes();
    session.badRows.setAside(
        bad -> {
          comparer
              .warnings()
              .accept("A row of " + bad.table() + " stays a bad row: " + bad.error() + ".");
          if (!bad.atSource()) {
            noteBad(
                bad.table(),
                bad.row() == null || bad.key().isEmpty()
                    ? UUID.randomUUID().toString()
                    : BadRow.digest(BadRow.pick(bad.row(), bad.key())));
          }
        },
        () -> {
          fanOut.failure.interruptibly(() -> write(tables, committed));
          commit.run();
        });
    fanOut.failure.interruptibly(
        () ->
            before.stream()
                .filter(write -> tables.containsKey(write.name()))
                .forEach(write -> session.tables.ensure(write, List.of())));
  }

  /** Whether a table is mended by copying it afresh. */
  public static boolean needsFreshCopy(Findings found, Job job, TableName table) {
    TableOptions options = job.rules().of(table);
    // A replace cannot choose among the rows of one key, as a pipeline's own fresh copy does.
    boolean whole = job.mode().checkpointed() || !job.mode().isKeyed(options);
    return !found.keyed
        || (!found.complete
            && whole
            && !found.routed
            && !found.archive
            && found.ownColumn.isEmpty()
            && !options.softDelete());
  }

  private void write(Map<TableName, Findings> tables, Checkpoint committed) {
    Job job = comparer.job();
    job.askLog(feed -> supplying(feed::awaitVisible).get());
    List<SourceTable> stored =
        tables.values().stream().flatMap(found -> found.stored.stream()).distinct().toList();
    Positions positions = new Positions(committed);
    try (ComparisonSources sources = comparer.open(committed, Optional.of(stored))) {
      List<TablePlan> replaced = new ArrayList<>();
      tables.forEach(
          (name, found) -> {
            TableComparison whole = sources.comparisons.get(name);
            if (whole == null || !fits(whole.compared().write(), positions)) {
              return;
            } else if (needsFreshCopy(found, job, name)) {
              replaced.add(ensured(whole.compared().write().under(WriteMode.REPLACE)));
            } else {
              byKey(whole.near(found), found);
            }
          });
      Lane.copy(fanOut, replaced, (plan, batch) -> true);
    }
  }

  /** A column that the pipeline has yet to add is its to add. */
  private boolean fits(TableWrite write, Positions positions) {
    return !comparer.job().mode().checkpointed()
        || positions
            .written(write.name())
            .filter(old -> ColumnNames.of(old).containsAll(ColumnNames.of(write.to)))
            .filter(old -> Set.copyOf(old.key()).equals(Set.copyOf(write.to.key())))
            .isPresent();
  }

  private void byKey(TableComparison rows, Findings found) {
    TableWrite write = rows.compared().write().under(WriteMode.MERGE);
    Set<Long> due = new HashSet<>(found.keys.keySet());
    UnreadableRows unreadable = new UnreadableRows(write);
    if (comparer.job().mode().seesEveryChange() || rows.scan().passesOverBadRows()) {
      Map<Long, Long> sent = new ConcurrentHashMap<>();
      rows.reading(rows.scan().telling(unreadable::add))
          .scan(true, hashed -> hashed.addSent(due::contains, sent));
      // A row that has changed since is on its way in the stream, which must not meet its future.
      due.removeIf(
          key ->
              comparer.job().mode().seesEveryChange()
                  && !sent.getOrDefault(key, 0L).equals(found.passed.get(key)));
    }
    TablePlan plan = ensured(write);
    try (FanOutDelivery delivery = new FanOutDelivery(fanOut)) {
      // Deletes go first, since a destination may take a key in another case for the same.
      List<Long> extra = new ArrayList<>();
      for (long key : List.copyOf(due)) {
        DifferingRow row = found.located.get(key);
        if (requireNonNull(found.keys.get(key)).extra() == 0 || row == null) {
          continue;
        }
        if (unreadable.mayInclude(row)) {
          noteBad(write.name().toString(), Long.toString(key));
          due.remove(key);
        } else if (!row.key().isEmpty()) {
          extra.add(key);
        }
      }
      for (int from = 0; from < extra.size(); from += fanOut.limits.rows()) {
        delete(
            rows,
            extra.subList(from, Math.min(extra.size(), from + fanOut.limits.rows())),
            found,
            (hashed, some) -> deliver(plan, hashed, some, delivery));
      }
      // By one thread, as the last of a key's rows wins.
      rows.reading(rows.scan().inOrder())
          .scan(
              true,
              hashed -> deliver(plan, hashed, row -> due.contains(hashed.keys[row]), delivery));
      delivery.flush();
    }
    written.put(write.name(), due);
  }

  /** Hands on the deletes whose keys have come through the pipeline's types unchanged. */
  private void delete(
      TableComparison rows,
      List<Long> keys,
      Findings found,
      BiConsumer<HashedRows, IntPredicate> out) {
    TableWrite write = rows.compared().write();
    List<DifferingRow> places =
        keys.stream().map(key -> requireNonNull(found.located.get(key))).toList();
    ColumnBuilder[] columns = BatchBuilder.columns(write.to.fields(), fanOut.allocator);
    Batch batch;
    try {
      for (ColumnBuilder column : columns) {
        String name = column.field().getName();
        int part = write.to.key().indexOf(name);
        boolean version = write.policy.versionColumn().equals(Optional.of(name));
        places.forEach(
            row -> column.put(part >= 0 ? row.key().get(part) : version ? row.version() : null));
      }
      batch =
          new Batch(
              write.to,
              Batch.Origin.REBUILT,
              keys.size(),
              BatchBuilder.finish(columns),
              Changes.of(Collections.nCopies(keys.size(), Operation.DELETE)),
              null);
    } finally {
      Stream.of(columns).forEach(ColumnBuilder::close);
    }
    try {
      HashedRows hashed = rows.hashing(write.to, true, 0);
      hashed.load(batch, row -> places.get(row).table());
      out.accept(hashed, row -> hashed.keys[row] == keys.get(row));
    } finally {
      batch.release();
    }
  }

  private void deliver(
      TablePlan plan, HashedRows hashed, IntPredicate wanted, FanOutDelivery delivery) {
    BitSet rows = new BitSet();
    IntStream.range(0, hashed.size()).filter(wanted).forEach(rows::set);
    if (!rows.isEmpty()) {
      Batch batch = RowSubset.of(hashed.batch(), rows, Optional.empty(), fanOut.allocator);
      List<TableRef> tables = rows.stream().<TableRef>mapToObj(hashed::table).toList();
      delivery.take(
          new QueuedBatch(plan, batch, batch.checksum(), batch.bytes(), tables, List.of()));
    }
  }

  private TablePlan ensured(TableWrite write) {
    session.errors.write(write.name(), () -> session.tables.ensure(write, List.of()));
    return new TablePlan(List.of(write));
  }

  private void noteBad(String table, String row) {
    rejected.computeIfAbsent(table, unused -> ConcurrentHashMap.newKeySet()).add(row);
  }
}
