package dev.outfall.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.TableLookup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Takes one sink instance through its steps, as a runner would. */
final class Attempt implements AutoCloseable {
  final Sink sink;
  final RunnerContext context;
  private final Map<TableName, Table> ensured = new ConcurrentHashMap<>();
  private final Map<String, Batch.Origin> nextOfPart = new ConcurrentHashMap<>();
  private Optional<Progress> found = Optional.empty();
  private Epoch epoch;
  private boolean closed;

  Attempt(Sink sink, RunnerContext context) {
    this.sink = sink;
    this.context = context;
    epoch = new Epoch(context.pipeline(), UUID.randomUUID().toString(), 0);
  }

  Attempt open() {
    Optional<Progress> stored = sink.open(context);
    if (context.checkpointed()) {
      found = stored;
      stored.ifPresent(progress -> epoch = after(progress.epoch()));
    }
    return this;
  }

  /** Returns what {@code open} did. */
  Optional<Progress> found() {
    return found;
  }

  void expectOpenedAfter(Commit last) {
    assertThat(found.map(Progress::epoch)).as("the epoch from open").contains(last.epoch());
    assertThat(found.map(Progress::checkpoint))
        .as("the checkpoint from open")
        .isEqualTo(last.checkpoint());
  }

  boolean writes(Table table) {
    return table.equals(ensured.get(table.name()));
  }

  void ensure(Table table) {
    if (!writes(table)) {
      if (sink instanceof TableLookup lookup) {
        lookup.lookUp(table.name());
      }
      sink.ensureSchema(table.resource(), table.policy());
      ensured.put(table.name(), table);
    }
  }

  Receipt apply(Table table, Row... rows) {
    return apply(table, batch(table, "", List.of(rows)));
  }

  /** Lends the batch, and releases it. */
  Receipt apply(Table table, Batch batch) {
    try {
      ensure(table);
      Receipt receipt = sink.apply(batch, table.policy());
      context.check();
      return receipt;
    } finally {
      batch.release();
    }
  }

  Batch batch(Table table, String part, List<Row> rows) {
    List<Operation> operations = rows.stream().map(Row::operation).toList();
    boolean plain = operations.stream().allMatch(Operation.SNAPSHOT::equals);
    return batch(
        table,
        part,
        rows.stream().map(Row::values).toList(),
        plain ? null : Changes.of(operations));
  }

  Batch batch(
      Table table, String part, List<List<@Nullable Object>> rows, @Nullable Changes changes) {
    List<Column> columns = new ArrayList<>();
    for (Field field : table.resource().fields()) {
      int index = columns.size();
      columns.add(column(field, rows.stream().map(values -> values.get(index)).toList()));
    }
    String place = table.name() + "/" + part;
    Batch.Origin origin = nextOfPart.getOrDefault(place, new Batch.Origin(part, 0, 0));
    nextOfPart.put(
        place, new Batch.Origin(part, origin.sequence() + 1, origin.firstRow() + rows.size()));
    return new Batch(table.resource(), origin, rows.size(), columns, changes, null);
  }

  Column column(Field field, List<@Nullable Object> values) {
    try (ColumnBuilder builder = new ColumnBuilder(field, context.allocator())) {
      values.forEach(builder::put);
      return builder.finish();
    }
  }

  Epoch epoch() {
    return epoch;
  }

  /** Prepares the epoch, and returns its commit, with positions that no other commit has. */
  Commit prepare() {
    List<VersionedBytes> prepared = sink.prepare(epoch).stream().toList();
    context.check();
    Map<TableName, VersionedBytes> positions = new HashMap<>();
    ensured.keySet().forEach(table -> positions.put(table, newPosition()));
    return new Commit(
        epoch,
        prepared,
        Optional.of(new Checkpoint(positions)).filter(unused -> context.checkpointed()));
  }

  /** Prepares and commits the epoch, which must succeed. */
  Commit commit() {
    return commit(prepare());
  }

  Commit commit(Commit commit) {
    CommitOutcome outcome = sink.commit(commit);
    if (outcome instanceof CommitOutcome.Failed failed) {
      throw failed.error();
    }
    assertThat(outcome).as("the outcome of the commit").isEqualTo(CommitOutcome.COMMITTED);
    epoch = after(commit.epoch());
    return commit;
  }

  /** Ends as a killed process does: without {@code abort}. */
  void crash() {
    sink.cancel();
    close();
  }

  void abort() {
    sink.abort();
    close();
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      context.end();
      sink.close();
    }
  }

  static VersionedBytes newPosition() {
    return VersionedBytes.write(3, out -> out.writeUTF(UUID.randomUUID().toString()));
  }

  private static Epoch after(Epoch epoch) {
    return new Epoch(epoch.pipeline(), epoch.lineage(), epoch.number() + 1);
  }
}
