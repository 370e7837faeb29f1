package dev.outfall.engine.write;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Daemons;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.source.Part;
import dev.outfall.engine.batch.BatchBuilder;
import dev.outfall.engine.batch.BatchQueue;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.plan.TablePlan;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * A thread that reads parts, a bounded queue, and a thread that writes what was read. A part stays
 * in one lane, so its rows keep their order.
 */
public final class Lane {
  public static final Duration READER_GRACE = Duration.ofSeconds(2);

  private final Queue<Task> tasks;
  private final FanOut fanOut;
  private final Listener listener;
  private final FanOutDelivery delivery;

  private final FailureSignal failure;
  private final BatchQueue<QueuedBatch> queue = new BatchQueue<>(BatchQueue.MAX_BATCHES);
  private final Thread reader;
  private final Thread writer;
  private volatile @Nullable BatchBuilder building;
  private FailureSignal.Alarm alarm = () -> {};

  private record Task(TablePlan plan, Part part) {}

  /** Hears of each batch once it is delivered. Its columns are released by then. */
  public interface Listener {
    /** Returns false to stop all lanes here. */
    boolean written(TablePlan plan, Batch batch);

    /** Comes before that, while the batch still has its rows. */
    default void writing(TablePlan plan, Batch batch) {}
  }

  private Lane(int index, Queue<Task> tasks, FanOut fanOut, Listener listener) {
    this.tasks = tasks;
    this.fanOut = fanOut;
    this.listener = listener;
    delivery = new FanOutDelivery(fanOut);

    failure = fanOut.failure;
    reader = Daemons.named("outfall-read-" + index).newThread(this::read);
    writer = Daemons.named("outfall-write-" + index).newThread(this::write);
  }

  /**
   * Copies the parts of some tables through as many lanes as the run has. When this returns or
   * throws, no {@code apply} is running and the engine holds no batch.
   */
  public static Outcome copy(FanOut fanOut, List<TablePlan> plans, Listener listener) {
    boolean ordered = fanOut.active().stream().anyMatch(to -> to.capabilities.has(Feature.ORDERED));
    int parallelism = ordered ? 1 : fanOut.first().context.parallelism();
    List<Task> all = new ArrayList<>();
    for (TablePlan plan : plans) {
      List<Part> parts = fanOut.output.errors().read(plan.name(), plan.lead().from::split);
      plan.count(counts -> counts.partsLeft.set(parts.size()));
      parts.forEach(part -> all.add(new Task(plan, part)));
    }
    if (parallelism > 1) {
      // With the heaviest first, the lanes end at about the same time.
      all.sort(Comparator.comparingLong(task -> -task.part().weight()));
    }
    Queue<Task> tasks = new ConcurrentLinkedQueue<>(all);
    List<Lane> lanes = new ArrayList<>();
    try {
      for (int i = 0; i < Math.min(parallelism, all.size()); i++) {
        lanes.add(new Lane(i, tasks, fanOut, listener));
        lanes.get(i).start();
      }
    } catch (Throwable thrown) {
      fanOut.failure.report(Errors.typed(thrown));
    }
    lanes.forEach(Lane::join);
    return fanOut.failure.outcome();
  }

  private void start() {
    reader.start();
    writer.start();
    alarm = failure.onFailure(this::stop);
  }

  private void stop() {
    queue.discard();
    reader.interrupt();
    writer.interrupt();
  }

  private void join() {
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
    for (Task task = tasks.poll(); task != null; task = tasks.poll()) {
      TablePlan plan = task.plan();
      try (BatchBuilder builder = fanOut.builder(plan, task.part().name(), this::handOver)) {
        if (fanOut.passesThrough(plan)) {
          builder.keepEncoded();
        }
        building = builder;

        failure.check();
        task.part().reader().accept(builder);
        builder.finish();
        plan.count(counts -> counts.partsLeft.decrementAndGet());
      } catch (Throwable thrown) {
        failure.report(fanOut.output.errors().reading(thrown, plan.name()));
        return;
      }
    }
    queue.finish();
  }

  private void handOver(QueuedBatch entry) {
    queue.put(entry);
    // The writer comes here too, with rows that have waited too long.
    if (Thread.currentThread().equals(reader)) {
      // Only a very large value takes a batch so far past its limit. One is held at a time.
      queue.awaitRoom(entry.bytes() > fanOut.limits.bytes() + BatchQueue.MAX_BYTES);
    }
  }

  private void write() {
    long tick = Math.max(1, fanOut.limits.age().toMillis() / 4);
    try (delivery) {
      while (!queue.isDone()) {
        QueuedBatch entry = queue.poll(tick);
        if (entry != null) {
          deliver(entry);
          failure.check();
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
      failure.report(fanOut.output.errors().writing(thrown));
    }
  }

  private void deliver(QueuedBatch entry) {
    listener.writing(entry.plan(), entry.batch());
    delivery.take(entry);
    if (entry.batch().checkpointDelta().isPresent()) {
      // An epoch may end here.
      delivery.flush();
    }
    if (!listener.written(entry.plan(), entry.batch())) {
      failure.endEarly(Outcome.STOPPED);
    }
  }

  public static void waitFor(Thread thread, Duration limit, FailureSignal failure) {
    try {
      thread.join(limit.toMillis());
    } catch (InterruptedException e) {
      failure.report(new OutfallException(ErrorCode.INTERRUPTED, "the run was interrupted", e));
    }
  }
}
