package dev.outfall.jdbc.write;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.Operation;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.sink.SinkColumn;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;

/** A batch on its way into a table: what each row does there, and which rows were given up. */
public final class BatchRows<C extends SinkColumn> {
  public final Batch batch;
  public final Target<C, ?> target;
  public final boolean truncates;

  /** The columns that some row did not send. */
  public final List<Target.Pair<C>> unsent;

  private final Optional<SinkContext> tolerant;
  private final BitSet gone = new BitSet();
  private final BitSet live = new BitSet();

  /** Takes the context that accepts bad rows. Without one, the first is thrown. */
  public BatchRows(Batch batch, Target<C, ?> target, Optional<SinkContext> tolerant) {
    this.batch = batch;
    this.target = target;
    this.tolerant = tolerant;
    WritePolicy policy = target.policy();
    int count = batch.rowCount();
    truncates =
        policy.mode() == WriteMode.MERGE && count > 0 && batch.operation(0) == Operation.TRUNCATE;
    live.set(truncates ? 1 : 0, count);
    BitSet ever = new BitSet();
    Changes changes = batch.changes().filter(all -> all.unsent().isPresent()).orElse(null);
    for (int row = 0; policy.mode().needsKey() && row < count; row++) {
      gone.set(row, policy.deletes(batch, row));
      if (changes != null && !target.key().isEmpty() && !gone.get(row)) {
        ever.or(changes.unsentIn(row));
      }
    }
    unsent = target.pairs().stream().filter(pair -> ever.get(pair.index())).toList();
  }

  /** Whether a row is neither a truncate nor rejected. */
  public boolean isLive(int row) {
    return live.get(row);
  }

  /** Returns the live rows from one up to another. */
  public IntStream live(int from, int to) {
    return IntStream.range(from, to).filter(live::get);
  }

  public boolean deletes(int row) {
    return gone.get(row);
  }

  /** Whether every row is a whole one that is to be written. */
  public boolean onlyWrites() {
    return gone.isEmpty() && unsent.isEmpty();
  }

  /** Whether a row has no value for a column, as it was not sent or a delete needs none. */
  public boolean lacks(Target.Pair<C> pair, int row) {
    return gone.get(row)
        ? !pair.decides()
        : !unsent.isEmpty() && !batch.changes().orElseThrow().wasSent(row, pair.index());
  }

  /** Returns the column that holds a part of the key under which a row was stored. */
  public Column formerKey(int part, int row) {
    List<Column> before = batch.changes().map(Changes::before).orElse(List.of());
    return before.isEmpty() || before.get(part).isNull(row)
        ? batch.columns().get(target.key().get(part).index())
        : before.get(part);
  }

  /** Describes these rows in a table, where each one's line is its number plus an offset. */
  public StagedRows in(String table, int offset) {
    BitSet written = (BitSet) live.clone();
    written.andNot(gone);
    return new StagedRows(
        table,
        offset,
        offset + batch.rowCount(),
        truncates,
        gone.intersects(live),
        !written.isEmpty(),
        unsent.stream().map(Target.Pair::index).toList());
  }

  public boolean toleratesBadRows() {
    return tolerant.isPresent();
  }

  /** Gives up on a row, which fails the run unless that tolerates bad rows. */
  public void reject(int row, String reason) {
    tolerant.orElseThrow(() -> batch.badRow(row, reason)).reject(batch, row, reason);
    live.clear(row);
  }

  /** Leaves out the rows that have been rejected so far. */
  public Receipt receipt(long bytes) {
    int rows = live.cardinality() + (truncates ? 1 : 0);
    return new Receipt(rows, bytes, batch.checksum(), OptionalInt.empty());
  }
}
