package dev.outfall.engine;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SchemaFollower;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.api.source.Resume;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * Reads a feed on a thread of its own, so that the next epoch is decoded while one commits. What
 * the writing thread has to do goes into a bounded queue, in order.
 */
final class ChangeReader implements ChangeLog, ChangeBuilder.Listener {
  private static final int MOST_QUEUED = 4_096;
  // What all tables' unfinished batches may hold together.
  private static final long MOST_HELD_BYTES = 32L << 20;

  final BatchQueue<Step> steps = new BatchQueue<>(MOST_QUEUED);

  private final Job job;
  private final RunState state;
  private final Planner planner;
  private final Attempt attempt;
  private final Tuning.Limits limits;
  private final Map<TableName, ChangeBuilder> builders = new LinkedHashMap<>();
  private final Map<TableName, Route> routes = new HashMap<>();
  private final AtomicInteger uncommitted = new AtomicInteger();
  private long held;
  private long rows;
  private long lastEpochEnd;

  /** What the writing thread does next. */
  sealed interface Step extends BatchQueue.Item permits BatchQueue.Entry, Shape, EpochEnd {}

  /** A table's columns from here on, and what its earlier rows hold in the new ones. */
  record Shape(Route route, List<SchemaChange> fills) implements Step {}

  record EpochEnd(Checkpoint checkpoint) implements Step {}

  ChangeReader(Job job, RunState state, Planner planner, Attempt attempt) {
    this.job = job;
    this.state = state;
    this.planner = planner;
    this.attempt = attempt;
    limits = attempt.outlet.limits;
    lastEpochEnd = System.nanoTime() - limits.age().toNanos();
  }

  void read(ChangeFeed feed) {
    try {
      feed.stream(this);
      steps.finish();
    } catch (Throwable thrown) {
      attempt.failure.report(job.endpoints().reading(thrown));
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
    Route route = planner.ofChanges(PlainTable.of(resource));
    List<SchemaChange> fills = new ArrayList<>();
    added.forEach(
        (name, value) -> {
          if (value.isPresent()
              && (route.isRouted() || !(attempt.sink instanceof SchemaFollower))) {
            throw stale(resource.name(), "its earlier rows gained a value in \"" + name + "\"");
          }
          Field field = route.to.fields().get(route.to.indexOf(name));
          fills.add(new SchemaChange.Filled(field, value.orElse(null)));
        });
    ChangeBuilder old = builders.get(resource.name());
    if (old != null) {
      // Of all tables, since the sink may apply what it holds before it alters one.
      flush();
      old.close();
    }
    steps.put(new Shape(route, fills));
    rows += fills.size();
    routes.put(route.to.name(), route);
    ChangeBuilder builder =
        new ChangeBuilder(route, job.keepsHistory(), limits, attempt.allocator(), this);
    builders.put(resource.name(), builder);
    return builder;
  }

  @Override
  public boolean due() {
    // An epoch grows while the last one commits, which is how a slow destination keeps up.
    return rows >= job.reading().chunkRows()
        || (rows > 0
            && uncommitted.get() == 0
            && System.nanoTime() - lastEpochEnd >= limits.age().toNanos());
  }

  @Override
  public void advance(Checkpoint checkpoint) {
    flush();
    uncommitted.incrementAndGet();
    steps.put(new EpochEnd(checkpoint));
    if (rows > 0) {
      lastEpochEnd = System.nanoTime();
    }
    rows = 0;
  }

  @Override
  public boolean stopping() {
    attempt.failure.check();
    return state.isStopping();
  }

  @Override
  public OutfallException stale(TableName table, String reason) {
    if (job.keepsHistory()) {
      return new OutfallException(ErrorCode.CONFLICT, reason + ", which the log does not hold")
          .about(table)
          .hint(
              "Take a new snapshot: outfall reset with the same arguments and --table "
                  + table
                  + ".");
    }
    state.stale.add(table);
    state.warn("Copying " + table + " afresh: " + reason + ", which the log does not hold.");
    return state.restart;
  }

  @Override
  public void beforeChange() {
    if (held >= MOST_HELD_BYTES) {
      flush();
    }
  }

  @Override
  public void held(long moreBytes) {
    held += moreBytes;
    rows++;
  }

  @Override
  public void built(Batch batch) {
    if (batch.changes().flatMap(Changes::unsent).isPresent()
        && !job.keepsUnsentIn(attempt.outlet.capabilities)) {
      batch.release();
      throw Resume.misfit(
          batch.resource().name(), "a change left out a value that the destination cannot keep");
    }
    long bytes = batch.bytes();
    held = Math.max(0, held - bytes);
    Route route = requireNonNull(routes.get(batch.resource().name()));
    route.tally.read(batch.rowCount());
    steps.put(new BatchQueue.Entry(route, batch, batch.checksum(), bytes, List.of()));
  }

  private void flush() {
    builders.values().forEach(ChangeBuilder::flush);
    held = 0;
  }
}
