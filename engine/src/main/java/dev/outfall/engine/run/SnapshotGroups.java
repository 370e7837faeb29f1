package dev.outfall.engine.run;

import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Sink;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.plan.TableLocations;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a large snapshot into groups of whole tables that commit one after another, so that a run
 * which is killed keeps those. It also bounds the locks that one commit takes.
 */
final class SnapshotGroups {
  private static final long DEFAULT_ROWS = 10_000_000;
  private static final int MOST_TABLES = 500;

  private SnapshotGroups() {}

  /** Returns at least one group. */
  static List<List<TablePlan>> of(Attempt attempt, List<TablePlan> plans, Positions positions) {
    long most =
        attempt.job.input().commitRows().stream().asLongStream().findAny().orElse(DEFAULT_ROWS);
    List<List<TablePlan>> groups = new ArrayList<>();
    long rows = 0;
    for (TablePlan plan : plans) {
      if (groups.isEmpty() || rows >= most || groups.get(groups.size() - 1).size() >= MOST_TABLES) {
        groups.add(new ArrayList<>());
        rows = 0;
      }
      groups.get(groups.size() - 1).add(plan);
      rows += plan.lead().from.estimatedRows().orElse(0);
    }
    boolean apart =
        groups.size() > 1
            && attempt.fanOut.all.size() == 1
            && attempt.fanOut.allAre(Durability.AFTER_COMMIT)
            && plans.stream().allMatch(plan -> isNew(attempt.fanOut.first().sink, plan, positions));
    return apart ? groups : List.of(plans);
  }

  /**
   * Foreign keys may tie tables that exist to each other. And after a kill, one with hidden columns
   * would count as a new table, and be held back.
   */
  private static boolean isNew(Sink sink, TablePlan plan, Positions positions) {
    TableWrite write = plan.lead();
    return !positions.knows(plan.name())
        && !write.isRouted()
        && write.transform.guarded.named().isEmpty()
        && TableLocations.lookUp(sink, write.to.name())
            .map(entry -> entry.fields().isEmpty())
            .orElse(true);
  }
}
