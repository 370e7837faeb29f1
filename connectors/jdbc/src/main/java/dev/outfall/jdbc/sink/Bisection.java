package dev.outfall.jdbc.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.SinkContext;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;
import java.util.function.ObjLongConsumer;

/**
 * Finds the rows that make a bulk write fail, and writes the others in their order. A range is
 * halved after a failure and doubled after a success, so all tries together take in each row a few
 * times, and their number grows with the bad rows times the logarithm of the gaps between them.
 */
public final class Bisection {
  /** Writes a range of rows, all or none. */
  @FunctionalInterface
  public interface Attempt {
    /** Returns an error that a row may have caused, and throws any other. */
    Optional<OutfallException> write(long from, long to);
  }

  private Bisection() {}

  /** Reports each row that fails on its own, once. */
  public static void run(long rows, Attempt attempt, ObjLongConsumer<OutfallException> bad) {
    long size = rows;
    // A bad row is known to lie before this one.
    long suspectEnd = 0;
    for (long at = 0; at < rows; ) {
      long end = Math.min(rows, at + size);
      Optional<OutfallException> fault = attempt.write(at, end);
      if (fault.isEmpty()) {
        at = end;
        size = suspectEnd > at ? Math.max(1, (suspectEnd - at) / 2) : 2 * size;
      } else if (end - at > 1) {
        suspectEnd = end;
        size = (end - at) / 2;
      } else {
        bad.accept(fault.get(), at++);
        suspectEnd = 0;
        size = 1;
      }
    }
  }

  /**
   * Writes a batch, rejects its bad rows, and returns how many others there were.
   *
   * @param rowAt gives the batch's row at each place in the order of writing
   */
  public static int write(
      Batch batch, IntUnaryOperator rowAt, SinkContext context, Attempt attempt) {
    AtomicInteger good = new AtomicInteger(batch.rowCount());
    run(
        batch.rowCount(),
        attempt,
        (error, place) -> {
          context.reject(batch, rowAt.applyAsInt((int) place), error.reasonWithoutRow());
          good.decrementAndGet();
        });
    return good.get();
  }
}
