package dev.outfall.api.sink;

import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.Internal;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Where a destination keeps each pipeline's fence and progress: all that a {@link FencedCommit}
 * needs of it. It can be read, and swapped if it has not changed since.
 *
 * @param <S> what one read gives
 */
@Internal
public interface CommitStore<S extends CommitStore.State> {
  /** What the store holds for one pipeline. */
  interface State {
    long fence();

    Optional<Progress> progress();

    /** Whether this commit has happened. */
    default boolean includes(Commit commit) {
      return progress().filter(last -> last.includes(commit.epoch())).isPresent();
    }
  }

  /** A state that is no more than that. */
  record Fenced(long fence, Optional<Progress> progress) implements State {
    /** The state of a pipeline that has never run. */
    public static final Fenced NONE = new Fenced(0, Optional.empty());
  }

  /** The steps of a commit, in their order. */
  enum Step {
    READ,
    STAGE,
    SWAP
  }

  /** Raises the pipeline's fence to a number above 0, and returns the state after that. */
  S takeFence(String pipeline);

  /** Reads the state of the epoch's pipeline. A store that can lock it does so. */
  S read(Epoch epoch);

  /**
   * Does all that can still be taken back.
   *
   * @param progress what is to be stored with the rows; empty for a full read
   * @return the swap. It shows the epoch, or returns false if the state is no longer the one seen
   */
  BooleanSupplier stage(S seen, Commit commit, Optional<Progress> progress);

  /**
   * Ends a commit that does not swap, and lets go of its locks.
   *
   * @param dropRows false if what has been written belongs to a later epoch
   */
  default void undo(boolean dropRows) {}

  /** Cleans up after an error that left nothing visible, and returns the one to report. */
  default OutfallException giveUp(OutfallException error) {
    return error;
  }

  /** Whether an error proves that nothing became visible. */
  default boolean isRefusal(Step step, OutfallException error, Commit commit) {
    return step != Step.SWAP;
  }

  /**
   * Finds out how a swap without an answer ended. It returns nothing if the commit can simply be
   * tried again, as it can where the staged rows outlive the connection.
   */
  default Optional<CommitOutcome> settle(Commit commit, OutfallException lost) {
    return Optional.empty();
  }
}
