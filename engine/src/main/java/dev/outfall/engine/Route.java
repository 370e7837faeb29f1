package dev.outfall.engine;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.SourceTable;

/**
 * One source table, and where it goes.
 *
 * @see Planner
 */
final class Route {
  final SourceTable from;
  final Resource to;
  final WritePolicy policy;
  final Tally tally;

  /** The position of the column that marks deleted rows, or -1. */
  final int deletedColumn;

  private final TableName name;

  Route(SourceTable from, Resource to, WritePolicy policy, Tally tally, int deletedColumn) {
    this.from = from;
    this.to = to;
    this.policy = policy;
    this.tally = tally;
    this.deletedColumn = deletedColumn;
    name = from.resource().name();
    tally.expect(from.estimatedRows());
  }

  TableName name() {
    return name;
  }
}
