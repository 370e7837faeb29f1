package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Daemons;
import java.time.Duration;
import java.util.Queue;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A thread that reads parts, a bounded queue, and a thread that writes what was read. A part stays
 * in one lane, so its rows keep their order.
 */
final class Lane {
  static final Duration READER_GRACE = Duration.ofSeconds(2);

  private final Queue<Snapshot.Task> tasks;
  private final Outlets outlets;
  private final BiConsumer<Flow, Batch> listener;
  private final Deliveries delivery;
  private final Endpoints ends;
  private final Failure failure;
  private final BatchQueue<BatchQueue.Entry> queue = new BatchQueue<>(BatchQueue.MAX_BATCHES);
  private final Thread reader;
  private final Thread writer;
  private volatile @Nullable BatchBuilder building;
  private Failure.Alarm alarm = () -> {};

  /**
   * The listener hears of each batch once it is delivered and released, so only its facts remain.
   */
  Lane(int index, Queue<Snapshot.Task> tasks, Outlets outlets, BiConsumer<Flow, Batch> listener) {
    this.tasks = tasks;
    this.outlets = outlets;
    this.listener = listener;
    delivery = new Deliveries(outlets);
    ends = outlets.job.endpoints();
    failure = outlets.failure;
    reader = Daemons.named("outfall-read-" + index).newThread(this::read);
    writer = Daemons.named("outfall-write-" + index).newThread(this::write);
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
      Flow flow = task.flow();
      try (BatchBuilder builder = outlets.builder(flow, task.part().name(), this::handOver)) {
        building = builder;
        failure.check();
        task.part().reader().accept(builder);
        builder.finish();
        flow.count(tally -> tally.partsLeft.decrementAndGet());
      } catch (Throwable thrown) {
        failure.report(ends.reading(thrown, flow.name()));
        return;
      }
    }
    queue.finish();
  }

  private void handOver(BatchQueue.Entry entry) {
    queue.put(entry);
    // The writer comes here too, with rows that have waited too long.
    if (Thread.currentThread().equals(reader)) {
      queue.awaitRoom();
    }
  }

  private void write() {
    long tick = Math.max(1, outlets.limits.age().toMillis() / 4);
    try (delivery) {
      while (!queue.isDone()) {
        BatchQueue.Entry entry = queue.poll(tick);
        if (entry != null) {
          deliver(entry);
        }
        BatchBuilder builder = building;
        if (builder != null) {
          builder.flushIfOld(queue::isEmpty);
        }
        delivery.tick();
      }
      failure.check();
      delivery.flush();
    } catch (Throwable thrown) {
      failure.report(ends.writing(thrown));
    }
  }

  private void deliver(BatchQueue.Entry entry) {
    delivery.take(entry);
    if (entry.batch().checkpointDelta().isPresent()) {
      // An epoch may end here.
      delivery.flush();
    }
    listener.accept(entry.flow(), entry.batch());
  }

  static void waitFor(Thread thread, Duration limit, Failure failure) {
    try {
      thread.join(limit.toMillis());
    } catch (InterruptedException e) {
      failure.report(new OutfallException(ErrorCode.INTERRUPTED, "the run was interrupted", e));
    }
  }
}
