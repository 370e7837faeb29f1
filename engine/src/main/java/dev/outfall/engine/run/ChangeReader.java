package dev.outfall.engine.run;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SchemaFollower;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.api.source.Resume;
import dev.outfall.engine.batch.BatchLimits;
import dev.outfall.engine.batch.BatchQueue;
import dev.outfall.engine.embed.PlainTable;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.Outcome;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.plan.ColumnGuard;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.transform.Projection;
import dev.outfall.engine.write.BatchPreparer;
import dev.outfall.engine.write.QueuedBatch;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a feed on a thread of its own, so that the next epoch is decoded while one commits. What
 * the writing thread has to do goes into a bounded queue, in order.
 */
final class ChangeReader implements ChangeLog {
  private static final int MOST_QUEUED = 4_096;
  // What all tables' unfinished batches may hold together.
  private static final long MOST_HELD_BYTES = 32L << 20;

  final BatchQueue<BatchQueue.Item> steps = new BatchQueue<>(MOST_QUEUED);
  private final Job job;

  private final Attempt attempt;
  private final ChangeFeed feed;
  private final ColumnGuard guards;
  private final OptionalLong limit;
  private final BatchLimits limits;
  private final Map<TableName, ChangeBuilder> builders = new LinkedHashMap<>();
  private final AtomicInteger uncommitted = new AtomicInteger();
  private long held;
  private long rows;
  private long lastEpochEnd;
  // A feed can stop only between transactions, so what it reads until then is thrown away.
  private boolean pastLimit;
  // What the feed was given to throw, once a table has become stale.
  private @Nullable OutfallException leaving;

  /** A table's columns from here on, and what its earlier rows hold in the new ones. */
  record Shape(TablePlan plan, List<SchemaChange> fills) implements BatchQueue.Item {}

  record EpochEnd(Checkpoint checkpoint) implements BatchQueue.Item {}

  /** A heartbeat has passed with nothing to commit. */
  record Idle() implements BatchQueue.Item {}

  /** All changes before the limit have been read, and no others. */
  record AtLimit() implements BatchQueue.Item {}

  /** Takes the place in the log before which to stop, if there is one. */
  ChangeReader(Attempt attempt, ChangeFeed feed, ColumnGuard guards, OptionalLong limit) {
    this.guards = guards;
    job = attempt.job;

    this.attempt = attempt;
    this.feed = feed;
    this.limit = limit;
    limits = attempt.fanOut.limits;
    lastEpochEnd = System.nanoTime() - limits.age().toNanos();
  }

  void read() {
    try {
      feed.stream(this);
      steps.finish();
    } catch (Throwable thrown) {
      if (pastLimit) {
        // The next attempt reads that part of the log again, and meets any fault in it then.
        steps.finish();
      } else if (thrown.equals(leaving)) {
        attempt.failure.endEarly(Outcome.RESTART);
      } else {
        attempt.failure.report(job.errors().reading(thrown));
      }
    } finally {
      builders.values().forEach(ChangeBuilder::close);
    }
  }

  /** Comes from the writing thread, once for each end of an epoch. */
  void committed() {
    uncommitted.decrementAndGet();
  }

  @Override
  public ChangeWriter table(Resource resource, Map<String, Optional<Object>> added) {
    TablePlan plan =
        attempt.planner.withoutSink(PlainTable.of(resource), guards.ofLog(resource), false);
    List<SchemaChange> fills = new ArrayList<>();
    added.forEach((name, value) -> fill(plan.lead(), name, value).ifPresent(fills::add));
    ChangeBuilder old = builders.get(resource.name());
    if (old != null) {
      // Of all tables, since the sink may apply what it holds before it alters one.
      flush();
      old.close();
    }
    put(new Shape(plan, fills));
    rows += fills.size();
    BatchPreparer preparer = new BatchPreparer(plan, attempt.fanOut, this::queue);
    Consumer<Batch> output = batch -> take(preparer, batch);
    ChangeBuilder builder = new ChangeBuilder(plan.lead().transform, attempt.fanOut, this, output);
    builders.put(resource.name(), builder);
    return builder;
  }

  @Override
  public boolean due() {
    // An epoch grows while the last one commits, which is how a slow destination keeps up.
    return rows >= job.input().chunkRows()
        || (rows > 0
            && uncommitted.get() == 0
            && System.nanoTime() - lastEpochEnd >= limits.age().toNanos());
  }

  @Override
  public void advance(Checkpoint checkpoint) {
    if (limit.isPresent()) {
      checkpoint.positions().values().forEach(position -> stopAt(feed.place(position)));
    }
    flush();
    uncommitted.incrementAndGet();
    put(new EpochEnd(checkpoint));
    if (rows > 0) {
      lastEpochEnd = System.nanoTime();
    }
    rows = 0;
  }

  @Override
  public void idle() {
    if (rows == 0 && uncommitted.get() == 0) {
      put(new Idle());
    }
  }

  @Override
  public boolean stopping() {
    attempt.failure.check();
    return pastLimit || attempt.state.isStopping();
  }

  @Override
  public OutfallException stale(TableName table, String reason) {
    if (pastLimit) {
      return OutfallException.stopped(null);
    } else if (job.rules().keepsHistory()) {
      return Errors.conflict(reason + ", which the log does not hold")
          .about(table)
          .hint("Take a new snapshot: " + Errors.resetOf(table) + ".");
    }
    attempt.state.stale.add(table);
    attempt.state.warn(
        "Copying " + table + " afresh: " + reason + ", which the log does not hold.");
    leaving = OutfallException.stopped(null);
    return leaving;
  }

  /** Comes from a builder before each change, at a point where any batch may end. */
  void beforeChange(long position) {
    stopAt(position);
    if (held >= MOST_HELD_BYTES) {
      flush();
    }
  }

  /** Comes from a builder that has taken a row, or has handed some bytes on. */
  void held(long moreBytes, int moreRows) {
    held += moreBytes;
    rows += moreRows;
  }

  private Optional<SchemaChange> fill(TableWrite write, String column, Optional<Object> value) {
    Projection projection = write.transform.projection;
    int index = write.transform.input.indexOf(column);
    Optional<Projection.Output> output =
        projection.outputs.stream().filter(each -> each.index() == index).findFirst();
    boolean followed =
        !write.isRouted()
            && attempt.fanOut.active().stream()
                .allMatch(session -> session.sink instanceof SchemaFollower);
    if (value.isPresent()
        && output.isPresent()
        && !(followed && output.get().way() == Projection.Way.KEPT)) {
      throw stale(write.name(), "its earlier rows gained a value in \"" + column + "\"");
    }
    return output.map(
        kept ->
            new SchemaChange.Filled(
                write.to.fields().get(write.to.indexOf(kept.field().getName())),
                value.orElse(null)));
  }

  private void queue(QueuedBatch entry) {
    if (entry.batch().changes().flatMap(Changes::unsent).isPresent()
        && !job.keepsUnsent(entry.plan().name())) {
      entry.discard();
      throw Resume.misfit(
          entry.plan().name(), "a change left out a value that the destination cannot keep");
    }
    steps.put(entry);
  }

  private void take(BatchPreparer preparer, Batch batch) {
    if (pastLimit) {
      batch.release();
    } else {
      preparer.accept(batch);
    }
  }

  private void put(BatchQueue.Item step) {
    if (!pastLimit) {
      steps.put(step);
    }
  }

  private void stopAt(long position) {
    if (!pastLimit && limit.isPresent() && position >= limit.getAsLong()) {
      flush();
      put(new AtLimit());
      pastLimit = true;
    }
  }

  private void flush() {
    builders.values().forEach(ChangeBuilder::flush);
  }
}
