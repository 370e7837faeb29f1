package dev.outfall.engine.checkpoint;

import dev.outfall.api.sink.Progress;
import dev.outfall.engine.job.Destination;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What each destination has stored. A fault is kept until all have been asked, since it does not
 * count if another destination knows that one as dropped.
 */
public final class CheckpointLookup {
  private final Map<Destination, Optional<Progress>> progress = new HashMap<>();
  private final Map<Destination, RuntimeException> faults = new HashMap<>();
  private final Map<String, String> dropped = new HashMap<>();

  public void ask(Destination destination, Supplier<Optional<Progress>> peek) {
    try {
      Optional<Progress> last = peek.get();
      progress.put(destination, last);
      dropped.putAll(StateKey.DROPPED.in(last));
    } catch (RuntimeException e) {
      faults.put(destination, e);
    }
  }

  /** Returns why the others went on without a destination, if they did. */
  public Optional<String> dropped(Destination destination) {
    return Optional.ofNullable(dropped.get(destination.key()));
  }

  public Optional<Progress> progress(Destination destination) {
    return progress.getOrDefault(destination, Optional.empty());
  }

  /** Throws what a destination failed with, if it did. */
  public void require(Destination destination) {
    RuntimeException fault = faults.get(destination);
    if (fault != null) {
      throw fault;
    }
  }
}
