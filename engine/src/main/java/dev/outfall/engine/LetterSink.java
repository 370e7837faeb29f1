package dev.outfall.engine;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;

/**
 * Writes dead letters to any sink, as the table {@code dead_letters}, under a name of their own.
 */
final class LetterSink implements LetterBox {
  private static final TableName LAST = TableName.of("_outfall_last_letters");

  private final Outlet outlet;
  private final Delivery delivery;
  private final BatchBuilder builder;
  private final Route route;
  // Its checkpoint holds these, the fingerprints of the last epoch's letters behind their tag.
  private List<String> last = new ArrayList<>();
  private Epoch next;
  private boolean ensured;
  private boolean uncommitted;

  LetterSink(Job job, RunState run, Failure failure, BufferAllocator allocator, Seat seat) {
    RunState state = new RunState(job, run::warn);
    route = new Planner(job, state).ofChanges(PlainTable.of(Letter.RESOURCE));
    outlet = new Outlet(job, state, failure, allocator, seat);
    delivery = new Delivery(outlet);
    builder = outlet.builder(route, "", delivery::take);
    next = new Epoch(job.name(), UUID.randomUUID().toString(), 0);
    outlet.context.begin(next);
  }

  @Override
  public List<String> open(Predicate<String> epochs) {
    Optional<Progress> stored = naming(() -> outlet.sink.open(outlet.context));
    stored.ifPresent(
        progress -> {
          next = Epochs.after(progress.epoch());
          last = Notes.read(progress.checkpoint(), LAST);
        });
    return !last.isEmpty() && epochs.test(last.get(0))
        ? List.copyOf(last.subList(1, last.size()))
        : List.of();
  }

  /** Tells a cluster's writer of its next epoch. */
  void begin(Epoch epoch) {
    outlet.context.begin(new Epoch(outlet.job.name(), epoch.lineage(), epoch.number()));
  }

  @Override
  public void add(Letter letter) {
    uncommitted = true;
    ensured = ensured || naming(() -> outlet.destinations.ensure(route, List.of()));
    letter.writeTo(builder);
    if (last.isEmpty() || !last.get(0).equals(letter.text("epoch"))) {
      last = new ArrayList<>(List.of(letter.text("epoch")));
    }
    last.add(letter.fingerprint());
  }

  Optional<VersionedBytes> prepare() {
    builder.finish();
    Optional<VersionedBytes> prepared =
        naming(() -> outlet.sink.prepare(outlet.context.currentEpoch()));
    outlet.failure.check();
    uncommitted = outlet.context.role() == SinkContext.Role.BOTH;
    return prepared;
  }

  @Override
  public void commit(Epoch epoch) {
    outlet.context.begin(next);
    Optional<Checkpoint> checkpoint =
        Optional.of(new Checkpoint(Map.of(LAST, Notes.write(last))))
            .filter(unused -> outlet.job.checkpointed());
    Commit commit = new Commit(next, prepare().stream().toList(), checkpoint);
    CommitOutcome outcome = outlet.context.withoutTimers(() -> outlet.commit(commit));
    uncommitted =
        outcome instanceof CommitOutcome.Failed || outcome instanceof CommitOutcome.Fenced;
    Outlet.errorOf(outcome)
        .ifPresent(
            error -> {
              throw outlet.job.endpoints().writing(error, route.name());
            });
    next = Epochs.after(next);
  }

  @Override
  public void close() {
    builder.close();
    outlet.close(uncommitted);
  }

  private <T> T naming(Supplier<T> step) {
    return Endpoints.attempt(step, thrown -> outlet.job.endpoints().writing(thrown, route.name()));
  }
}
