package dev.outfall.api.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Internal;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The commit of every sink that holds checkpoints. It takes the fence, commits each epoch once, and
 * tells truly how that ended.
 */
@Internal
public final class FencedCommit {
  private final CommitStore<?> store;
  private final SinkContext context;
  private volatile long fence;
  private @Nullable Epoch prepared;
  private @Nullable Epoch committed;
  private @Nullable Doubt doubt;

  /** A swap without an answer. */
  private record Doubt(Epoch epoch, OutfallException lost) {}

  public FencedCommit(CommitStore<?> store, SinkContext context) {
    this.store = store;
    this.context = context;
  }

  /** Takes the fence if this instance commits checkpoints, and returns the last one. */
  public Optional<Progress> open() {
    if (!context.checkpointed() || context.role() == SinkContext.Role.WRITER) {
      return Optional.empty();
    }
    CommitStore.State taken = store.takeFence(context.pipeline());
    fence = taken.fence();
    return taken.progress();
  }

  /** Returns the fence that this holds, or 0. */
  public long fence() {
    return fence;
  }

  /** Whether a stored fence shows that a successor, or a reset, has taken over. */
  public boolean isOvertakenBy(long stored) {
    return fence > 0 && stored != fence;
  }

  /** Says that this instance's own writes are all in the epoch. */
  public void prepared(Epoch epoch) {
    prepared = epoch;
  }

  public boolean isPrepared(Epoch epoch) {
    return epoch.equals(prepared);
  }

  public CommitOutcome commit(Commit commit) {
    Epoch epoch = commit.epoch();
    CommitOutcome outcome =
        doubt != null && doubt.epoch.equals(epoch)
            ? store.settle(commit, doubt.lost).orElseGet(() -> attempt(store, commit, true))
            : attempt(store, commit, false);
    if (outcome instanceof CommitOutcome.Unknown unknown) {
      doubt = doubt != null ? doubt : new Doubt(epoch, unknown.error());
      return outcome;
    }
    doubt = null;
    prepared = isPrepared(epoch) ? null : prepared;
    committed = CommitOutcome.isVisible(outcome) ? epoch : committed;
    return outcome;
  }

  /** After a try that may have taken effect, nothing short of finding the epoch is certain. */
  private <S extends CommitStore.State> CommitOutcome attempt(
      CommitStore<S> in, Commit commit, boolean inDoubt) {
    Epoch epoch = commit.epoch();
    Optional<Progress> progress =
        commit.checkpoint().map(at -> new Progress(epoch, at, context.clock().instant()));
    CommitStore.Step step = CommitStore.Step.READ;
    try {
      while (true) {
        step = CommitStore.Step.READ;
        S seen = in.read(epoch);
        Optional<CommitOutcome> refusal = refuse(seen, commit, inDoubt);
        if (refusal.isPresent()) {
          in.undo(isPrepared(epoch));
          return refusal.get();
        }
        step = CommitStore.Step.STAGE;
        requirePrepared(commit);
        BooleanSupplier swap = in.stage(seen, commit, progress);
        step = CommitStore.Step.SWAP;
        if (swap.getAsBoolean()) {
          return CommitOutcome.COMMITTED;
        }
      }
    } catch (OutfallException e) {
      if (!in.isRefusal(step, e, commit)) {
        return new CommitOutcome.Unknown(e);
      }
      OutfallException error = in.giveUp(e);
      return (step == CommitStore.Step.STAGE
              ? lookAgain(commit, inDoubt)
              : Optional.<CommitOutcome>empty())
          .orElse(failure(error, inDoubt));
    }
  }

  /** Returns the outcome of a commit that must change nothing. */
  private Optional<CommitOutcome> refuse(CommitStore.State seen, Commit commit, boolean inDoubt) {
    // The fence comes first: a successor may have committed other rows under this epoch's number.
    if (isOvertakenBy(seen.fence())) {
      return Optional.of(failure(CommitOutcome.Fenced.error(), inDoubt));
    }
    return Optional.of(CommitOutcome.ALREADY_COMMITTED)
        .filter(unused -> commit.epoch().equals(committed) || seen.includes(commit));
  }

  /** A successor or an earlier try clears staged rows away, which is then not the fault. */
  private Optional<CommitOutcome> lookAgain(Commit commit, boolean inDoubt) {
    try {
      CommitStore.State seen = store.read(commit.epoch());
      store.undo(true);
      return refuse(seen, commit, inDoubt);
    } catch (OutfallException e) {
      store.giveUp(e);
      return Optional.empty();
    }
  }

  /** Without this, a checkpoint could commit whose rows ended with another instance. */
  private void requirePrepared(Commit commit) {
    if (context.role() == SinkContext.Role.BOTH
        && commit.prepared().isEmpty()
        && !isPrepared(commit.epoch())) {
      throw new OutfallException(
          ErrorCode.CONFLICT, "this run did not prepare commit  " + commit.epoch().number());
    }
  }

  private static CommitOutcome failure(OutfallException error, boolean inDoubt) {
    if (inDoubt) {
      return new CommitOutcome.Unknown(error);
    }
    return error.code() == ErrorCode.FENCED
        ? CommitOutcome.FENCED
        : new CommitOutcome.Failed(error);
  }
}
