package dev.outfall.engine.cluster;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.ElementContext;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.RestorableBuffer;
import dev.outfall.engine.Report;
import dev.outfall.engine.batch.BatchBuilder;
import dev.outfall.engine.checkpoint.CheckpointStore;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.deadletter.DeadLetterSink;
import dev.outfall.engine.embed.ElementTable;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.write.EmptyReplaceCheck;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.FanOutDelivery;
import dev.outfall.engine.write.QueuedBatch;
import dev.outfall.engine.write.SinkSession;
import dev.outfall.engine.write.SinkSlot;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;

/** One writer of a {@link ClusterSink}. One thread uses it. */
public final class ClusterWriter<T> implements AutoCloseable {
  private final ClusterSink<T> sink;
  private final WriteSpec output;
  private final RunState state;
  private final FailureSignal failure = new FailureSignal();
  private final BufferAllocator allocator = SinkSession.allocator(null);
  private final FanOut fanOut;
  private final TablePlan plan;
  private final FanOutDelivery delivery;
  private final BatchBuilder builder;
  private final Optional<DeadLetterSink> letters;
  private Optional<RepeatedKeys> repeated = Optional.empty();
  private volatile long lastSendNanos;

  /**
   * What a writer has done so far.
   *
   * @param lastSend how long the sink took for the last batch
   * @param counters what the sink counted
   */
  public record Totals(
      long rowsWritten,
      long rowsRejected,
      long bytesWritten,
      Duration lastSend,
      Map<String, Long> counters) {}

  ClusterWriter(ClusterSink<T> sink, SinkSlot slot, Epoch first, Consumer<String> warnings) {
    this.sink = sink;
    Job job = sink.job();
    sink.requireSameSecret(job);
    output = job.output();
    state = new RunState(output, warnings);
    plan = sink.plan(job, state);
    if (sink.laterRowWins()) {
      plan.writes().forEach(write -> write.transform.requireOneSpellingOfKey());
    }
    fanOut = new FanOut(output, state, failure, allocator, slot);
    // A job that starts afresh may count its versions anew, and a job may write several tables.
    fanOut.deletedVersions.begin(
        first.lineage().split("/", -1)[0] + plan.lead().to.name(), state::warn);
    delivery = new FanOutDelivery(fanOut);
    builder = fanOut.builder(plan, "writer " + slot.index(), this::send);
    Optional<WriteSpec> ofLetters = output.ofDeadLetters();
    letters = ofLetters.map(spec -> new DeadLetterSink(spec, fanOut, failure, slot));
    begin(first);
    if (!sink.isStreaming()) {
      shareTime(sink.planned);
    }
    try {
      fanOut.inTurn(SinkSession::open);
      fanOut.inTurn(plan, (session, write) -> session.tables.ensure(write, List.of()));
      letters.ifPresent(store -> store.openForWriter(fanOut.all));
    } catch (RuntimeException e) {
      close();
      throw explain(e);
    }
  }

  /** Takes over what {@link #saveBuffer} returned, of any writers, before the first element. */
  public void restoreBuffers(List<VersionedBytes> saved) {
    if (buffer().isPresent()) {
      step(() -> buffer().orElseThrow().restoreBuffers(saved));
    } else if (!saved.isEmpty()) {
      throw explain(
          Errors.conflict("the job's state holds rows that were buffered for another kind of sink")
              .hint("Restore it with that sink, and stop it with --drain."));
    }
  }

  /**
   * Takes over the versions of a streaming job's deletes from its checkpoint, before the first
   * element.
   *
   * @param awaited an epoch that the job's committer is sure to commit, and that must come first
   */
  public void restoreDeletes(Optional<Epoch> awaited) {
    if (sink.keepsDeletes()) {
      for (Destination destination : output.inCommitOrder()) {
        CheckpointStore store = new CheckpointStore(output.id(), destination);
        step(() -> fanOut.deletedVersions.add(StateKey.DELETED.in(await(store, awaited))));
      }
      fanOut.deletedVersions.takeNews();
    }
  }

  /** Says that the deletes from here on take back the last row of a changelog. */
  public void expectRetractions() {
    fanOut.deletedVersions.expectRetractions();
  }

  /** Says, before the first element, that the rows of a key come together but in no order. */
  public void expectShuffledKeys() {
    repeated = Optional.of(new RepeatedKeys(sink, plan.lead()));
    fanOut.all.forEach(session -> session.context.expectNoOrder());
  }

  /** Says that the rows from here on commit in this epoch or a later one. */
  public void begin(Epoch epoch) {
    fanOut.all.forEach(session -> session.context.begin(epoch));
    letters.ifPresent(store -> store.begin(epoch));
  }

  /** Gives {@code now()} the value that the other writers of this epoch have. */
  public void shareTime(Instant time) {
    fanOut.clock.set(time);
  }

  public void write(T element, ElementContext context) {
    try {
      ElementTable.write(element, context, sink.converter, sink.resolver, builder);
    } catch (RuntimeException e) {
      throw explain(e);
    }
  }

  /** Writes an element that has no event time. */
  public void write(T element) {
    write(element, ElementTable.TIMELESS);
  }

  /** Flushes what has waited too long, and returns when to call this again. */
  public Duration tick() {
    step(() -> builder.flushIfOld(() -> true));
    step(delivery::tick);
    return Duration.ofMillis(Math.max(1, fanOut.limits.age().toMillis() / 4));
  }

  /** Ends an epoch, and returns what the committer needs to show its rows, if it needs anything. */
  public Optional<VersionedBytes> prepare() {
    return endEpoch(SinkSession::prepare);
  }

  /**
   * Ends an epoch without waiting for a sink that can save its buffer. Then {@link #saveBuffer}
   * must follow, and its result be stored with this one.
   */
  public Optional<VersionedBytes> prepareToSave() {
    // After rescaling, a saved row could reach its key later than a newer one, and undo it.
    return buffer().isPresent() && letters.isEmpty() && !sink.policy().mode().needsKey()
        ? endEpoch(session -> Optional.empty())
        : prepare();
  }

  /** Returns the rows that the sink has taken and its destination has not yet. */
  public Optional<VersionedBytes> saveBuffer() {
    return buffer().map(buffer -> get(buffer::saveBuffer));
  }

  /** Any thread may ask. */
  public Totals totals() {
    Report report = state.report();
    Report.Table table = report.tables().get(0);
    return new Totals(
        table.rowsWritten(),
        table.rowsRejected(),
        table.bytesWritten(),
        Duration.ofNanos(lastSendNanos),
        report.counters());
  }

  /** Drops what has not been prepared. */
  @Override
  public void close() {
    // An interrupt is how runners cancel, and would cut the clean-up short.
    boolean interrupted = Thread.interrupted();
    builder.close();
    delivery.close();
    fanOut.close(true);
    letters.ifPresent(DeadLetterSink::close);
    state.cleanUp(
        "free the writer's memory; a batch was retained and never released", allocator::close);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private Optional<Progress> await(CheckpointStore store, Optional<Epoch> awaited) {
    for (long pause = 10; ; pause = Math.min(2 * pause, 1000)) {
      Optional<Progress> stored = store.peek();
      Map<String, Long> last = SinkCommitter.LINEAGES.in(stored);
      if (awaited.stream()
          .allMatch(epoch -> last.getOrDefault(epoch.lineage(), -1L) >= epoch.number())) {
        return stored;
      } else if (pause == 1000) {
        state.warn("The writers wait until the job has committed what its restored state holds.");
      }
      try {
        Thread.sleep(pause);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw Errors.typed(e);
      }
    }
  }

  private void send(QueuedBatch entry) {
    try {
      repeated.ifPresent(keys -> keys.check(entry.batch()));
    } catch (RuntimeException e) {
      entry.discard();
      throw e;
    }
    long start = System.nanoTime();
    delivery.take(entry);
    lastSendNanos = System.nanoTime() - start;
  }

  /** Among several destinations, each is waited for. */
  private Optional<RestorableBuffer> buffer() {
    return fanOut.all.size() == 1 && fanOut.first().sink instanceof RestorableBuffer buffer
        ? Optional.of(buffer)
        : Optional.empty();
  }

  private Optional<VersionedBytes> endEpoch(
      Function<SinkSession, Optional<VersionedBytes>> prepare) {
    step(builder::finish);
    repeated.ifPresent(keys -> step(keys::endKey));
    step(delivery::flush);
    fanOut.clock.renew();
    Map<SinkSession, Optional<VersionedBytes>> rows = get(() -> fanOut.prepare(prepare));
    List<List<EmptyReplaceCheck.Total>> replaced =
        fanOut.all.stream().map(session -> session.badRows.replaceCheck.take()).toList();
    boolean counts = output.badRows().tolerated() && !replaced.stream().allMatch(List::isEmpty);
    return new ClusterCommitter.Parts(
            fanOut.all.stream().map(session -> requireNonNull(rows.get(session))).toList(),
            get(() -> letters.flatMap(DeadLetterSink::prepare)),
            counts ? replaced : List.of(),
            sink.keepsDeletes() ? fanOut.deletedVersions.takeNews() : List.of())
        .toBytes();
  }

  private void step(Runnable work) {
    get(FailureSignal.supplying(work));
  }

  private <V> V get(Supplier<V> work) {
    try {
      V result = work.get();
      failure.check();
      return result;
    } catch (RuntimeException e) {
      throw explain(e);
    }
  }

  /** The first failure is the cause. It stays, so that nothing is prepared after one. */
  private OutfallException explain(RuntimeException thrown) {
    failure.report(output.errors().writing(thrown, plan.name()));
    return failure.error().orElseThrow();
  }
}
