package dev.outfall.engine;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.SourceTable;
import java.util.Optional;
import java.util.function.Function;

/**
 * One source table, and where it goes.
 *
 * @see Planner
 */
final class Route {
  final SourceTable from;

  /** For a routed table, its name only stands for the destinations. */
  final Resource to;

  final WritePolicy policy;
  final Tally tally;

  /** The position of the column that marks deleted rows, or -1. */
  final int deletedColumn;

  final Optional<Branching> branching;
  private final TableName name;

  /**
   * How rows are sent to several destinations.
   *
   * @param template absent where each row comes with its destination
   * @param readers gives the table of this run that reads a location
   */
  record Branching(
      Optional<IntoTemplate> template, Function<String, Optional<TableName>> readers) {}

  Route(
      SourceTable from,
      Resource to,
      WritePolicy policy,
      Tally tally,
      int deletedColumn,
      Optional<Branching> branching) {
    this.from = from;
    this.to = to;
    this.policy = policy;
    this.tally = tally;
    this.deletedColumn = deletedColumn;
    this.branching = branching;
    name = from.resource().name();
  }

  TableName name() {
    return name;
  }

  boolean isRouted() {
    return branching.isPresent();
  }

  /** Names what chooses the destinations, for a message. */
  String routedBy() {
    return branching
        .flatMap(Branching::template)
        .map(into -> "--into \"" + into + "\"")
        .orElse("the resolver");
  }

  Optional<TableName> readerOf(String location) {
    return branching.flatMap(routed -> routed.readers().apply(location));
  }

  /** Returns the same way for other rows of the table, under a policy of their own. */
  Route taking(SourceTable rows, WritePolicy other) {
    return new Route(rows, to, other, tally, deletedColumn, branching);
  }

  /**
   * Returns the way to one destination. Only the first visit may replace or refuse what it holds.
   */
  Route towards(TableName destination, boolean first) {
    WriteMode mode = policy.mode() == WriteMode.REPLACE ? WriteMode.APPEND : policy.mode();
    WritePolicy adding =
        new WritePolicy(mode, policy.key(), policy.version(), false, policy.softDelete());
    return new Route(
        from,
        to.withName(destination),
        first ? policy : adding,
        tally,
        deletedColumn,
        Optional.empty());
  }
}
