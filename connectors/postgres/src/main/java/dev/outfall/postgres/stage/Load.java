package dev.outfall.postgres.stage;

import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;

/**
 * One epoch's rows for one table.
 *
 * @param direct present if they went straight into that table, which leaves the stage empty
 */
public record Load(
    Target target,
    Stage stage,
    Optional<DirectCopy> direct,
    Optional<KeyedRows> keyed,
    LongAdder count) {
  public static Load empty(Target target, Stage stage, Optional<DirectCopy> direct) {
    Optional<KeyedRows> keyed =
        target.keyed() ? Optional.of(new KeyedRows(target.policy())) : Optional.empty();
    return new Load(target, stage, direct, keyed, new LongAdder());
  }

  public long rows() {
    return count.sum();
  }
}
