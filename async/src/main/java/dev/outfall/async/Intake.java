package dev.outfall.async;

import dev.outfall.api.Batch;
import dev.outfall.api.sink.Receipt;
import java.util.OptionalInt;

/**
 * Brings the rows of a batch into the buffer, in chunks, so that the lock is taken once for many.
 */
final class Intake {
  private Intake() {}

  static Receipt take(Dispatcher dispatcher, String target, Batch batch, Entries entries) {
    dispatcher.awaitRoomForBatch();
    Loans.Loan loan = dispatcher.loans.take(batch);
    int taken = 0;
    long bytes = 0;
    try {
      for (int row = 0; row < batch.rowCount(); ) {
        boolean barrier = entries.isBarrier(row);
        Chunk chunk = new Chunk(target, loan, row, barrier ? 1 : batch.rowCount() - row);
        String fault =
            chunk.fill(entries, dispatcher.service, dispatcher.settings.maxRecordSizeInBytes);
        Span all = chunk.whole();
        row += all.size();
        taken += all.size();
        bytes += all.bytes();
        if (fault != null) {
          dispatcher.context.reject(batch, row++, fault);
        }
        if (barrier) {
          dispatcher.drain();
          dispatcher.add(all);
          dispatcher.drain();
        } else {
          dispatcher.add(all);
        }
      }
      return new Receipt(taken, bytes, batch.checksum(), OptionalInt.empty());
    } finally {
      dispatcher.loans.applied(loan);
    }
  }
}
