package dev.outfall.engine.run;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.plan.ColumnGuard;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.GuardedColumns;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Attaches a feed at the checkpoint, and refuses the tables that the pipeline must not capture. */
final class FeedOpener {
  private final Attempt attempt;
  private final Job job;
  private final TableRules rules;
  private final RunState state;
  private final CheckpointCoordinator checkpoints;
  private final ColumnGuard guards;

  record Attached(ChangeFeed feed, List<SourceTable> tables) {}

  FeedOpener(Attempt attempt, CheckpointCoordinator checkpoints, ColumnGuard guards) {
    this.attempt = attempt;
    this.checkpoints = checkpoints;
    this.guards = guards;
    job = attempt.job;
    rules = job.rules();
    state = attempt.state;
  }

  Attached attach() {
    Positions positions = checkpoints.positions();
    Selection asked = job.input().selection();
    checkpoints.ownership.refuseLeavingOut(asked, positions);
    checkpoints.goal().ifPresent(goal -> checkpoints.ownership.refuseLeavingOut(asked, goal));
    state.stale.forEach(positions::expire);
    boolean follows = job.input().follow() && checkpoints.goal().isEmpty();
    boolean shared = checkpoints.goal().filter(goal -> !goal.tables().isEmpty()).isPresent();
    boolean defaults =
        job.destinations().stream().anyMatch(to -> to.has(Capabilities.Feature.EVERY_CHANGE));
    Capture capture =
        new Capture(
            positions.ofSource(), follows, rules.keepsHistory(), shared, this::needs, defaults);
    Attached source = attach(asked, capture);
    // A captured table needs this record only until it has a position.
    Set<String> waiting = new TreeSet<>();
    checkpoints.shared(StateKey.ADMITTED).forEach(waiting::addAll);
    waiting.retainAll(
        source.tables().stream()
            .map(table -> table.resource().name())
            .filter(table -> !positions.knows(table))
            .map(TableName::qualified)
            .collect(Collectors.toSet()));
    Set<TableName> held =
        new NewTableGuard(rules, asked, state, checkpoints).among(source.tables());
    checkpoints.share(StateKey.ADMITTED, List.copyOf(waiting));
    if (!held.isEmpty()) {
      source = attach(asked.with(asked.tables(), held, asked.lenient()), capture);
    }
    ChangeFeed feed = source.feed();
    if (!rules.general().resync() && !checkpoints.hasBegun()) {
      checkpoints.ownership.refuseNameInUse(
          () -> attempt.fromSource(feed::servesCheckpoint), job.errors());
    }
    checkpoints.checkOwnership(source.tables());

    guards.ofCatalog(source.tables(), positions);
    checkpoints.checkShapes(source.tables());
    attempt.planner.requireUsed(source.tables());
    return source;
  }

  /** Comes once the sinks are open. A table without columns cannot take the place of old rows. */
  void refuseStaleRows(ChangeFeed feed) {
    for (TableName table : rules.keepsHistory() ? Set.<TableName>of() : feed.emptyTables()) {
      checkpoints.positions().forgotten(table).ifPresent(old -> refuseRows(table, old.name()));
    }
  }

  private void refuseRows(TableName table, TableName written) {
    attempt.fanOut.inTurn(
        session -> {
          if (session.sink instanceof TableLookup lookup
              && lookup.countRows(written, 1).orElse(0) > 0) {
            throw Errors.conflict(
                    "it was reset and still holds rows, but the source has none left to replace them")
                .about(table)
                .hint(
                    "Empty the table at the destination. To keep its rows, set the source's option start to a time.");
          }
        });
  }

  private Attached attach(Selection selection, Capture capture) {
    return attempt.openSource(
        selection,
        false,
        (opened, context) -> {
          ChangeFeed feed = job.input().feed(opened);
          return new Attached(feed, feed.attach(context, capture));
        });
  }

  private Capture.Needs needs(TableName table, Set<String> names) {
    TableOptions options = rules.of(table);
    List<String> columns = List.copyOf(names);
    Function<String, Stream<String>> atSource =
        name -> options.transforms().sourceNames(table, columns, name).stream();
    // A row that enters a filter has no earlier values to keep.
    boolean filtered = !options.transforms().conditionsOf(table, columns).isEmpty();
    // A history and a stream show the key of every delete, also of a row that they never had.
    boolean showsDeletes =
        rules.keepsHistory()
            || job.destinations().stream().anyMatch(to -> !to.takes(WriteMode.REPLACE));
    GuardedColumns guarded = GuardedColumns.of(table, columns, options.transforms());
    Set<String> tested = GuardedColumns.tested(table, columns, options.transforms());
    Set<String> computed = GuardedColumns.computedFrom(table, columns, options.transforms());
    return new Capture.Needs(
        options.key().stream().flatMap(atSource).distinct().toList(),
        filtered || !(rules.keepsHistory() || job.keepsUnsent(table)),
        options.routingColumns().stream().flatMap(atSource).toList(),
        showsDeletes ? List.copyOf(tested) : List.of(),
        columns.stream()
            .filter(column -> guarded.isLeftOut(column) && !tested.contains(column))
            .filter(column -> !computed.contains(column))
            .collect(Collectors.toSet()));
  }
}
