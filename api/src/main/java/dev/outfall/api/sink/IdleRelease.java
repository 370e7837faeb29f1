package dev.outfall.api.sink;

import dev.outfall.api.TableName;

/** An ability: letting go of what is held for a resource that has been idle. */
public interface IdleRelease {
  /**
   * Its writes still commit, a replace too. {@code ensureSchema} comes again before its next batch,
   * with a policy that adds to them.
   */
  void letGo(TableName resource);
}
