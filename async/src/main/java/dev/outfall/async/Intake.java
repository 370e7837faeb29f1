package dev.outfall.async;

import dev.outfall.api.Batch;
import dev.outfall.api.sink.Receipt;
import java.util.Locale;
import java.util.OptionalInt;

/** Gathers the entries of one batch into chunks, so that the lock is taken once for many. */
final class Intake implements Entries, AutoCloseable {
  private static final int CHUNK_ENTRIES = 1_000;
  private static final int CHUNK_BYTES = 1 << 20;

  private final Dispatcher dispatcher;
  private final Service service;
  private final long largest;
  private final String target;
  private final Batch batch;
  private final Loans.Loan loan;
  private Chunk chunk;
  private int added;
  private long bytes;

  Intake(Dispatcher dispatcher, String target, Batch batch) {
    this.dispatcher = dispatcher;
    this.target = target;
    this.batch = batch;
    service = dispatcher.service;
    largest = dispatcher.settings.maxRecordSizeInBytes;
    dispatcher.awaitRoomForBatch();
    loan = dispatcher.loans.take(batch);
    chunk = newChunk();
  }

  @Override
  public void add(int row, Entry entry) {
    int size = service.sizeOf(entry);
    if (size > largest) {
      reject(
          row,
          String.format(
              Locale.ROOT,
              "the record takes %,d bytes, and maxRecordSizeInBytes is %,d",
              size,
              largest));
    } else if (chunk.add(row, entry, size) >= CHUNK_BYTES || chunk.size == chunk.entries.length) {
      handOver();
    }
  }

  @Override
  public void reject(int row, String reason) {
    dispatcher.context.reject(batch, row, reason);
  }

  @Override
  public void drain() {
    handOver();
    dispatcher.drain();
  }

  /** Counts only what was added, so that the engine notices a row that an encoder passed over. */
  Receipt finish() {
    // Before the last entries leave, so that the engine's check guards as many as it can.
    int checksum = batch.checksum();
    handOver();
    return new Receipt(added, bytes, checksum, OptionalInt.empty());
  }

  @Override
  public void close() {
    dispatcher.loans.applied(loan);
  }

  private void handOver() {
    Span all = chunk.whole();
    added += all.size();
    bytes += all.bytes();
    dispatcher.add(all);
    chunk = newChunk();
  }

  private Chunk newChunk() {
    return new Chunk(target, loan, Math.max(1, Math.min(CHUNK_ENTRIES, batch.rowCount() - added)));
  }
}
