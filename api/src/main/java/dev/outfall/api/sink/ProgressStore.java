package dev.outfall.api.sink;

import dev.outfall.api.TableName;
import java.util.List;
import java.util.function.Predicate;

/**
 * An ability, which every sink that holds checkpoints has: reaching them without {@code open}, and
 * so without the fence. Neither method creates anything.
 */
public interface ProgressStore {
  /** Returns what each pipeline last committed here. It never disturbs a live run. */
  List<Progress> peek();

  /** Forgets the positions of the tables that the predicate picks, and fences a live run. */
  void forget(String pipeline, Predicate<TableName> tables);
}
