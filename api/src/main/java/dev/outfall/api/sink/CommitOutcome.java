package dev.outfall.api.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;

/** How a commit ended. */
public sealed interface CommitOutcome {
  CommitOutcome COMMITTED = new Committed();
  CommitOutcome ALREADY_COMMITTED = new AlreadyCommitted();
  CommitOutcome FENCED = new Fenced();

  /** Whether the epoch is known to be visible, by this call or an earlier one. */
  static boolean isVisible(CommitOutcome outcome) {
    return outcome instanceof Committed || outcome instanceof AlreadyCommitted;
  }

  /** This call made the epoch visible. */
  record Committed() implements CommitOutcome {}

  /** An earlier call did, and this one changed nothing. */
  record AlreadyCommitted() implements CommitOutcome {}

  /** A newer committer has opened the destination, and this call changed nothing. */
  record Fenced() implements CommitOutcome {
    /** Makes the error for a step that finds this out before the commit does. */
    public static OutfallException error() {
      return new OutfallException(
              ErrorCode.FENCED, "a newer run of this pipeline, or a reset, has taken over")
          .hint("Run one copy of a pipeline at a time.");
    }
  }

  /** It is certain that nothing became visible. */
  record Failed(OutfallException error) implements CommitOutcome {}

  /** The answer was lost. Nothing is cleaned up: the next {@code open} finds out. */
  record Unknown(OutfallException error) implements CommitOutcome {}
}
