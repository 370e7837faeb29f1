package dev.outfall.postgres.stage;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Stored;
import dev.outfall.api.sink.WritePolicy;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * What one epoch has staged under a keyed mode. Each staged row has two more columns: the number of
 * its batch, which orders a key's rows, and whether it deletes. A truncate is staged with NULL
 * there. Under merge there are further ones, for a row that lacks values: which, and its former
 * key. Where bad rows are tolerated, the operation and the position are there too.
 */
public final class KeyedRows {
  public static final String BATCH = "_outfall_batch";
  public static final String GONE = "_outfall_gone";
  public static final String ROW = "_outfall_row";

  public static final String UNSENT = "_outfall_unsent";

  public static final String OPERATION = "_outfall_operation";
  public static final String POSITION = "_outfall_position";

  // Keys of other types can be equal and yet be spelled otherwise, as 1.0 and 1.00 are.
  public static final Set<ColumnType> ONE_SPELLING =
      Set.of(
          ColumnType.INT16,
          ColumnType.INT32,
          ColumnType.INT64,
          ColumnType.UUID,
          ColumnType.DATE,
          ColumnType.TIMESTAMP,
          ColumnType.INSTANT);

  private final WritePolicy policy;
  private final BitSet unsentColumns = new BitSet();
  private final BitSet unsentIn = new BitSet();
  private long writesSinceTruncate;
  private int batches;
  private int truncatedIn;
  private int firstDropped = Integer.MAX_VALUE;
  private int droppedAfter;
  private boolean deletes;
  private boolean writes;

  KeyedRows(WritePolicy policy) {
    this.policy = policy;
  }

  public static List<String> formerKey(List<String> key) {
    return IntStream.range(0, key.size()).mapToObj(i -> "_outfall_was_" + i).toList();
  }

  public static boolean hasUnsent(Batch batch) {
    return batch.changes().flatMap(Changes::unsent).isPresent();
  }

  synchronized int nextBatch() {
    return ++batches;
  }

  /** Takes note of rows that have been staged. */
  synchronized void admit(Batch batch, CopyEncoder.Range rows) {
    for (int row = rows.from(); row < rows.to(); row++) {
      if (batch.operation(row) == Operation.TRUNCATE) {
        truncatedIn = rows.number();
        writesSinceTruncate = 0;
      } else if (policy.deletes(batch, row)) {
        deletes = true;
      } else {
        writes = true;
        writesSinceTruncate++;
      }
    }
    if (hasUnsent(batch)) {
      for (int row = rows.from(); row < rows.to(); row++) {
        unsentColumns.or(batch.changes().orElseThrow().unsentIn(row));
      }
      unsentIn.set(rows.number());
    }
  }

  /** Takes note of a first batch that was staged under another mode. */
  public synchronized void beginWith(long rows, boolean withDeletes, boolean afterTruncate) {
    batches = 1;
    truncatedIn = afterTruncate ? 1 : 0;
    writesSinceTruncate = rows;
    writes = rows > 0;
    deletes = withDeletes;
  }

  public synchronized void loseWrites(long rows) {
    writesSinceTruncate -= rows;
  }

  /** Moves each column that some row lacks to a new place, or with -1 to none. */
  public synchronized void renumber(IntUnaryOperator place) {
    int[] moved = unsentColumns.stream().map(place).filter(column -> column >= 0).toArray();
    unsentColumns.clear();
    IntStream.of(moved).forEach(unsentColumns::set);
  }

  /** Says that the batches to come have only the columns before this one. */
  public synchronized void dropColumnsFrom(int column) {
    firstDropped = column;
    droppedAfter = batches;
  }

  public synchronized int firstDropped() {
    return firstDropped;
  }

  /**
   * Counts the dropped columns as not sent, and returns the first batch that lacks them, if any
   * does.
   */
  public synchronized OptionalInt lackDropped(int columns) {
    if (firstDropped >= columns || batches == droppedAfter) {
      return OptionalInt.empty();
    }
    unsentColumns.set(firstDropped, columns);
    unsentIn.set(droppedAfter + 1, batches + 1);
    return OptionalInt.of(droppedAfter + 1);
  }

  /** Returns the batch that began with the last truncate, or 0. */
  public synchronized int truncatedIn() {
    return truncatedIn;
  }

  public synchronized boolean deletes() {
    return deletes;
  }

  public synchronized boolean writes() {
    return writes;
  }

  public synchronized int batches() {
    return batches;
  }

  public synchronized long writesSinceTruncate() {
    return writesSinceTruncate;
  }

  /** Returns the columns that some row lacks. */
  public synchronized BitSet unsentColumns() {
    return (BitSet) unsentColumns.clone();
  }

  /** Returns the numbers of the batches with such rows. */
  public synchronized BitSet unsentIn() {
    return (BitSet) unsentIn.clone();
  }

  /** Takes in what was staged after these rows, with its batches numbered on. */
  public synchronized void append(KeyedRows later) {
    if (later.truncatedIn > 0) {
      truncatedIn = batches + later.truncatedIn;
      writesSinceTruncate = 0;
    }
    writesSinceTruncate += later.writesSinceTruncate;
    deletes |= later.deletes;
    writes |= later.writes;
    unsentColumns.or(later.unsentColumns);
    later.unsentIn.stream().forEach(batch -> unsentIn.set(batches + batch));
    batches += later.batches;
  }

  public synchronized void writeTo(DataOutputStream out) throws IOException {
    out.writeInt(batches);
    out.writeInt(truncatedIn);
    out.writeLong(writesSinceTruncate);
    out.writeBoolean(deletes);
    out.writeBoolean(writes);
    Stored.writeBytes(out, unsentColumns.toByteArray());
    Stored.writeBytes(out, unsentIn.toByteArray());
  }

  public synchronized void readFrom(DataInputStream in) throws IOException {
    batches = in.readInt();
    truncatedIn = in.readInt();
    writesSinceTruncate = in.readLong();
    deletes = in.readBoolean();
    writes = in.readBoolean();
    unsentColumns.or(BitSet.valueOf(Stored.readBytes(in)));
    unsentIn.or(BitSet.valueOf(Stored.readBytes(in)));
  }
}
