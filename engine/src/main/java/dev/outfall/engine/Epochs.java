package dev.outfall.engine;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.source.SourceTable;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Supplier;

/** The checkpoint of one attempt: where it is kept, how it grows, and the commits that move it. */
final class Epochs implements AutoCloseable {
  private final Job job;
  private final RunState state;
  private final Attempt attempt;
  private Optional<StateStore> local = Optional.empty();
  private List<Progress> everyones = List.of();
  private Positions positions = new Positions(Checkpoint.START);
  private Epoch epoch;

  Epochs(Job job, RunState state, Attempt attempt) {
    this.job = job;
    this.state = state;
    this.attempt = attempt;
    epoch = new Epoch(job.name(), UUID.randomUUID().toString(), 0);
    attempt.outlet.context.begin(epoch);
  }

  /**
   * Opens the source at the checkpoint, and then the sink. So everything that can be refused is,
   * before the fence is taken from a run that may be going.
   */
  <T> T open(Supplier<T> openSource) {
    ProgressStore store = StateStore.of(job, attempt.sink);
    local = store instanceof StateStore file ? Optional.of(file) : Optional.empty();
    local.ifPresent(StateStore::lock);
    everyones = store.peek();
    Optional<Progress> peeked = Operator.own(job, everyones);
    positions = Positions.of(peeked);
    T source = openSource.get();
    Optional<Progress> fenced = attempt.openSink();
    Optional<Progress> stored = local.isPresent() ? peeked : fenced;
    settleDoubt(stored);
    stored.ifPresent(progress -> begin(after(progress.epoch())));
    attempt.openLetters(stored);
    if (stored.equals(peeked)) {
      return source;
    }
    // Another run committed in between.
    positions = Positions.of(stored);
    return openSource.get();
  }

  Positions positions() {
    return positions;
  }

  /** Refuses tables that do not fit the pipeline's identity. */
  void checkOwnership(List<SourceTable> tables) {
    Identity.refuseOthersTables(job, everyones, tables);
  }

  void commit() {
    commit(() -> {});
  }

  /**
   * Commits, after a last change to the positions, which comes once no more rows can be rejected.
   */
  void commit(Runnable lastChange) {
    Checkpoint checkpoint =
        attempt
            .commit(
                () -> {
                  lastChange.run();
                  return Optional.of(positions.whole());
                })
            .orElseThrow();
    local.ifPresent(store -> store.save(new Progress(epoch, checkpoint, Instant.now())));
    begin(after(epoch));
  }

  @Override
  public void close() {
    local.ifPresent(store -> state.tidy("unlock the checkpoint", store::close));
  }

  private void settleDoubt(Optional<Progress> stored) {
    Epoch doubted = state.inDoubt;
    if (doubted != null) {
      if (stored.filter(progress -> progress.includes(doubted)).isPresent()) {
        state.tallies().forEach(Tally::keep);
        state.committed = Report.Committed.EARLIER_EPOCHS;
        state.steps.incrementAndGet();
      }
      state.tallies().forEach(Tally::unread);
      state.inDoubt = null;
    }
  }

  private void begin(Epoch next) {
    epoch = next;
    attempt.outlet.context.begin(next);
  }

  static Epoch after(Epoch last) {
    return new Epoch(last.pipeline(), last.lineage(), last.number() + 1);
  }
}
