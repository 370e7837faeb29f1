package dev.outfall.engine.deadletter;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.batch.BatchBuilder;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.embed.PlainTable;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.engine.job.ReadStrategy;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.plan.Planner;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.FanOutDelivery;
import dev.outfall.engine.write.SessionContext;
import dev.outfall.engine.write.SinkSession;
import dev.outfall.engine.write.SinkSlot;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Writes dead letters to any sink, as the table {@code dead_letters}, under a name of their own.
 */
public final class DeadLetterSink implements DeadLetterStore {
  private static final StateKey<List<Mark>> LAST =
      new StateKey<>(
          TableName.of("_outfall_last_letters"),
          words -> StateKey.paired(words, Mark::new),
          marks ->
              marks.stream().flatMap(mark -> Stream.of(mark.tag(), mark.fingerprint())).toList());

  private final Supplier<DeadLetterSink> successor;
  private final FanOut fanOut;
  private final SinkSession session;
  private final FanOutDelivery delivery;
  private final BatchBuilder builder;
  private final TableWrite write;
  // Its checkpoint holds these: the letters of each destination's last epoch that had any.
  private final List<Mark> last = new ArrayList<>();
  private final Set<String> tags = new HashSet<>();
  private Epoch next;
  private boolean ensured;
  private boolean uncommitted;

  /** Takes the destinations whose bad rows these are, for their memory and warnings. */
  public DeadLetterSink(WriteSpec output, FanOut rows, FailureSignal failure, SinkSlot slot) {
    successor = () -> new DeadLetterSink(output, rows, new FailureSignal(), slot);
    RunState state = new RunState(output, rows.state::warn);
    TableOptions options =
        output.destination().takes(WriteMode.APPEND)
            ? TableOptions.plain(WriteMode.APPEND, List.of(), Optional.empty())
            : TableOptions.plain(WriteMode.UPSERT, List.of("id"), Optional.empty());
    TableRules rules = new TableRules(ReadStrategy.FULL, options, List.of(), Optional.empty());
    TablePlan plan =
        new Planner(rules, output, state).ofChanges(PlainTable.of(DeadLetter.RESOURCE));
    write = plan.lead();
    fanOut = new FanOut(output, state, failure, rows.allocator, slot);
    session = fanOut.first();
    delivery = new FanOutDelivery(fanOut);
    builder = fanOut.builder(plan, "", delivery::take);
    session.context.beginFirst();
    next = session.context.currentEpoch();
  }

  @Override
  public List<Mark> open(Predicate<String> checkpoints) {
    Optional<Progress> stored = naming(session::open);
    stored.ifPresent(progress -> next = SessionContext.after(progress.epoch()));
    last.addAll(LAST.in(stored));
    return last.stream().filter(mark -> checkpoints.test(mark.tag())).toList();
  }

  /** Opens it for a cluster's writer, and takes the bad rows of that writer's sinks. */
  public void openForWriter(List<SinkSession> sinks) {
    open(tag -> false);
    sinks.forEach(sink -> sink.badRows.sendTo(bad -> add(DeadLetter.of(bad, sink))));
  }

  /** Tells a cluster's writer of its next epoch. */
  public void begin(Epoch epoch) {
    session.context.begin(new Epoch(session.context.pipeline(), epoch.lineage(), epoch.number()));
  }

  @Override
  public synchronized void add(DeadLetter letter) {
    uncommitted = true;
    ensured = ensured || naming(() -> session.tables.ensure(write, List.of()));
    letter.writeTo(builder);
    String tag = letter.text("epoch");
    if (tags.add(tag)) {
      // Until a pipeline's first commit, each try has a lineage of its own.
      boolean first = DeadLetter.isFirst(tag);
      Predicate<String> superseded =
          old ->
              !old.equals(tag)
                  && DeadLetter.keyOf(old).equals(DeadLetter.keyOf(tag))
                  && !(first && DeadLetter.isFirst(old));
      last.removeIf(mark -> superseded.test(mark.tag()));
      tags.removeIf(superseded);
    }
    last.add(new Mark(tag, letter.fingerprint()));
  }

  public Optional<VersionedBytes> prepare() {
    builder.finish();
    Optional<VersionedBytes> prepared = naming(session::prepare);
    session.failure.check();
    uncommitted = session.context.role() == SinkContext.Role.BOTH;
    return prepared;
  }

  @Override
  public void commit(List<DeadLetter> aborts) {
    session.context.begin(next);
    Optional<Checkpoint> checkpoint =
        fanOut.output.mode().toStore(LAST.set(Checkpoint.START, last));
    Commit commit = new Commit(next, prepare().stream().toList(), checkpoint);
    try {
      naming(() -> session.commit(commit));
      uncommitted = false;
    } finally {
      uncommitted &= !session.isInDoubt();
    }
    next = SessionContext.after(next);
  }

  /** Through another instance of the sink, since the run's failure has cancelled this one. */
  @Override
  public void settle(List<DeadLetter> aborts) {
    if (aborts.isEmpty()) {
      return;
    }
    fanOut.close(uncommitted);
    DeadLetterSink fresh = successor.get();
    try {
      fresh.open(tag -> false);
      aborts.forEach(fresh::add);
      fresh.commit(List.of());
    } finally {
      fresh.close();
    }
  }

  @Override
  public void close() {
    builder.close();
    fanOut.close(uncommitted);
  }

  private <T> T naming(Supplier<T> step) {
    return session.errors.write(write.name(), step);
  }
}
