package dev.outfall.sqlite.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.Operation;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes batches to one table, in one mode. */
interface RowsWriter {
  /** Writes some rows, which come in the order that {@link #order} gives them. */
  void write(Batch batch, int[] rows);

  /** Returns all rows, in an order in which they can be written range by range. */
  default int[] order(Batch batch) {
    return IntStream.range(0, batch.rowCount()).toArray();
  }

  /** Returns a truncate first, then the rows that meet a test, then the others. */
  static int[] truncateThen(Batch batch, IntPredicate early) {
    int from = batch.rowCount() > 0 && batch.operation(0) == Operation.TRUNCATE ? 1 : 0;
    return Stream.of(
            IntStream.range(0, from),
            IntStream.range(from, batch.rowCount()).filter(early),
            IntStream.range(from, batch.rowCount()).filter(early.negate()))
        .flatMapToInt(rows -> rows)
        .toArray();
  }
}
