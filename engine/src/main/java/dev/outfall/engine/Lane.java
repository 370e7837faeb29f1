package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.time.Duration;
import java.util.Queue;
import java.util.function.Consumer;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * A thread that reads parts, a bounded queue, and a thread that writes what was read. A part stays
 * in one lane, so its rows keep their order.
 */
final class Lane {
  static final Duration READER_GRACE = Duration.ofSeconds(2);

  private final Queue<Snapshot.Task> tasks;
  private final Tuning.Limits limits;
  private final BufferAllocator allocator;
  private final Delivery delivery;
  private final Endpoints ends;
  private final Failure failure;
  private final BatchQueue<BatchQueue.Entry> queue = new BatchQueue<>(BatchQueue.MAX_BATCHES);
  private final Thread reader;
  private final Thread writer;
  private volatile @Nullable BatchBuilder building;
  private Failure.Alarm alarm = () -> {};

  Lane(
      int index,
      Queue<Snapshot.Task> tasks,
      Tuning.Limits limits,
      BufferAllocator allocator,
      Delivery delivery,
      Endpoints ends,
      Failure failure) {
    this.tasks = tasks;
    this.limits = limits;
    this.allocator = allocator;
    this.delivery = delivery;
    this.ends = ends;
    this.failure = failure;
    reader = Snapshot.daemon(this::read, "outfall-read-" + index);
    writer = Snapshot.daemon(this::write, "outfall-write-" + index);
  }

  void start() {
    reader.start();
    writer.start();
    alarm =
        failure.onFailure(
            () -> {
              queue.discard();
              reader.interrupt();
              writer.interrupt();
            });
  }

  void join() {
    while (writer.isAlive()) {
      waitFor(writer, Duration.ofDays(1), failure);
    }
    // A reader may be stuck where no interrupt reaches; it can no longer touch the sink.
    Thread.interrupted();
    waitFor(reader, READER_GRACE, failure);
    alarm.close();
    BatchBuilder builder = building;
    if (builder != null) {
      builder.abandon();
    }
  }

  private void read() {
    for (Snapshot.Task task = tasks.poll(); task != null; task = tasks.poll()) {
      Route route = task.route();
      Consumer<Batch> enqueue =
          batch -> {
            route.tally.read(batch.rowCount());
            queue.put(new BatchQueue.Entry(route, batch, batch.checksum(), batch.bytes()));
          };
      try (BatchBuilder builder =
          new BatchBuilder(
              route.to,
              task.part().name(),
              limits,
              allocator,
              System::nanoTime,
              failure,
              enqueue)) {
        builder.deleteRowsMarkedBy(route.deletedColumn);
        building = builder;
        failure.check();
        task.part().reader().accept(builder);
        builder.finish();
        route.tally.partsLeft.decrementAndGet();
      } catch (Throwable thrown) {
        failure.report(ends.reading(thrown, route.name()));
        return;
      }
    }
    queue.finish();
  }

  private void write() {
    long tick = Math.max(1, limits.age().toMillis() / 4);
    try {
      while (!queue.isDone()) {
        BatchQueue.Entry entry = queue.poll(tick);
        if (entry != null) {
          deliver(entry);
        }
        BatchBuilder builder = building;
        if (builder != null) {
          builder.flushIfOld(queue::isEmpty);
        }
      }
    } catch (Throwable thrown) {
      failure.report(ends.writing(thrown));
    }
  }

  private void deliver(BatchQueue.Entry entry) {
    try {
      try {
        delivery.deliver(entry.route(), entry.batch(), entry.checksum());
      } finally {
        entry.batch().release();
      }
    } catch (Throwable thrown) {
      throw ends.writing(thrown, entry.route().name());
    }
    delivery.announce(entry.route(), entry.batch());
  }

  static void waitFor(Thread thread, Duration limit, Failure failure) {
    try {
      thread.join(limit.toMillis());
    } catch (InterruptedException e) {
      failure.report(new OutfallException(ErrorCode.INTERRUPTED, "the run was interrupted", e));
    }
  }
}
