package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.RowWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the rows of one part into batches. The reader holds a lock from the start of a row to its
 * end, so that another thread can flush whole rows while the reader waits for input.
 */
final class BatchBuilder implements RowWriter, AutoCloseable {
  private final Resource resource;
  private final String part;
  private final Tuning.Limits limits;
  private final LongSupplier nanoClock;
  private final Failure failure;
  private final Consumer<Batch> output;
  private final ColumnBuilder[] columns;
  private final ColumnBuilder[] variable;
  private final long fixedBitsPerRow;
  private final ReentrantLock lock = new ReentrantLock();
  // Stays empty while all rows are of a snapshot.
  private final List<Operation> operations = new ArrayList<>();
  private @Nullable VersionedBytes delta;
  private int deletedColumn = -1;
  private int rows;
  private int begun = 1;
  private long sequence;
  private long earlierRows;
  private volatile boolean pending;
  private volatile long pendingSince;
  private volatile boolean due;

  /** The output takes over each batch. */
  BatchBuilder(
      Resource resource,
      String part,
      Tuning.Limits limits,
      BufferAllocator allocator,
      LongSupplier nanoClock,
      Failure failure,
      Consumer<Batch> output) {
    this.resource = resource;
    this.part = part;
    this.limits = limits;
    this.nanoClock = nanoClock;
    this.failure = failure;
    this.output = output;
    columns =
        resource.fields().stream()
            .map(field -> new ColumnBuilder(field, allocator))
            .toArray(ColumnBuilder[]::new);
    variable =
        Arrays.stream(columns).filter(c -> c.type().width() < 0).toArray(ColumnBuilder[]::new);
    fixedBitsPerRow =
        Arrays.stream(columns).mapToLong(c -> Math.max(1, c.type().width() * 8)).sum();
  }

  @Override
  public ColumnBuilder column(int index) {
    return columns[index];
  }

  @Override
  @SuppressWarnings("LockNotBeforeTry") // end() unlocks, or close() after a failure.
  public void begin(Operation operation) {
    lock.lock();
    failure.check();
    if (operation != Operation.SNAPSHOT || !operations.isEmpty()) {
      operations.addAll(Collections.nCopies(rows - operations.size(), Operation.SNAPSHOT));
      operations.add(operation);
    }
  }

  @Override
  public int beginMany(int wanted, long size) {
    begin();
    if (operations.isEmpty()) {
      long fitting = (limits.bytes() - bytes()) * wanted / Math.max(1, size);
      begun = (int) Math.max(1, Math.min(fitting, Math.min(wanted, limits.rows() - rows)));
    }
    return begun;
  }

  @Override
  public void end() {
    rows += begun;
    begun = 1;
    markPending();
    if (rows >= limits.rows() || due || bytes() >= limits.bytes()) {
      flush();
    }
    lock.unlock();
  }

  @Override
  public void advance(VersionedBytes checkpointDelta) {
    lock.lock();
    try {
      // An epoch ends between batches, so this one must end here.
      delta = checkpointDelta;
      markPending();
      flush();
    } finally {
      lock.unlock();
    }
  }

  /** Takes the position of the column, or -1 for none. */
  void deleteRowsMarkedBy(int column) {
    deletedColumn = column;
  }

  /** Flushes what is left, once the part has been read. */
  void finish() {
    if (lock.isHeldByCurrentThread()) {
      throw new IllegalStateException("The source began a row and did not end it");
    }
    lock.lock();
    try {
      flush();
    } finally {
      lock.unlock();
    }
  }

  /**
   * Comes from another thread. Rows that have waited too long go now if the reader is between rows
   * and the output will not block, and else when the reader ends its row.
   */
  void flushIfOld(BooleanSupplier outputHasRoom) {
    if (!isOld()) {
      return;
    }
    due = true;
    if (lock.tryLock()) {
      try {
        due = isOld();
        if (due && outputHasRoom.getAsBoolean()) {
          flush();
        }
      } finally {
        lock.unlock();
      }
    }
  }

  /** Comes from another thread, to free the memory of a reader that is stuck between rows. */
  void abandon() {
    if (lock.tryLock()) {
      close();
    }
  }

  @Override
  @SuppressWarnings("LockNotBeforeTry") // Every hold is given up below.
  public void close() {
    lock.lock();
    pending = false;
    Arrays.stream(columns).forEach(ColumnBuilder::close);
    while (lock.isHeldByCurrentThread()) {
      lock.unlock();
    }
  }

  /** Hands over the values of all columns, or of none. */
  static List<Column> finish(ColumnBuilder[] columns) {
    List<Column> finished = new ArrayList<>(columns.length);
    try {
      for (ColumnBuilder column : columns) {
        finished.add(column.finish());
      }
    } catch (Throwable thrown) {
      finished.forEach(Column::close);
      throw thrown;
    }
    return finished;
  }

  private boolean isOld() {
    return pending && nanoClock.getAsLong() - pendingSince >= limits.age().toNanos();
  }

  private void markPending() {
    if (!pending) {
      pendingSince = nanoClock.getAsLong();
      pending = true;
    }
  }

  private long bytes() {
    long bytes = (fixedBitsPerRow * rows) >> 3;
    for (ColumnBuilder column : variable) {
      bytes += column.bytes();
    }
    return bytes;
  }

  private void flush() {
    if (!pending) {
      return;
    }
    List<Column> finished = finish(columns);
    Batch.Origin origin = new Batch.Origin(part, sequence++, earlierRows);
    List<Operation> all =
        deletedColumn < 0
            ? operations
            : DeletedMarks.apply(finished.get(deletedColumn), operations);
    Changes changes = all.isEmpty() ? null : Changes.of(all);
    Batch batch = new Batch(resource, origin, rows, finished, changes, delta);
    earlierRows += rows;
    rows = 0;
    operations.clear();
    delta = null;
    pending = false;
    due = false;
    output.accept(batch);
  }
}
