package dev.outfall.engine.admin;

import static dev.outfall.engine.error.FailureSignal.supplying;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.Shapes;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.Shape;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.plan.Planner;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.transform.Transform;
import dev.outfall.engine.value.ColumnNames;
import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Refuses flags under which a repair or a resync would bring other rows or values than the
 * pipeline's run did. Each check returns the tables whose flags a record has shown to be right.
 */
record FlagCheck(Job job, Consumer<String> warnings) {
  Set<TableName> ofCheckpoint(Checkpoint stored, Collection<TableName> tables) {
    Positions positions = new Positions(stored);
    Map<String, Shape> shapes = Shapes.IN_CHECKPOINT.in(stored);
    return among(
        tables,
        table -> {
          TableName name = table.resource().name();
          job.errors().write(name, supplying(() -> requireFit(table, positions)));
          Optional<Shape> was = Optional.ofNullable(shapes.get(name.qualified()));
          was.ifPresent(shape -> shape.require(Shape.of(job, table.resource()), name));
          return was.isPresent();
        });
  }

  Set<TableName> ofFullRead(Destination destination, Collection<TableName> tables) {
    Shapes shapes = new Shapes(job.output().id(), job.rules(), destination);
    return among(
        tables,
        table -> shapes.holdToFullRead(table.resource().name(), Shape.of(job, table.resource())));
  }

  private Set<TableName> among(Collection<TableName> tables, Predicate<SourceTable> check) {
    Set<TableName> wanted = Set.copyOf(tables);
    Set<TableName> proved = new HashSet<>();
    // A full read's selection stays whole, since a subset is chosen from all of it.
    Job reading = job.mode().checkpointed() ? job.visiting(tables) : job;
    try (Source source = job.input().sources().next()) {
      for (SourceTable table : reading.inspect(source, 1, warnings)) {
        if (wanted.contains(table.resource().name()) && check.test(table)) {
          proved.add(table.resource().name());
        }
      }
    }
    return proved;
  }

  private void requireFit(SourceTable table, Positions positions) {
    Resource source = table.resource();
    Transform now =
        new Planner(job.rules(), job.output(), new RunState(job.output(), warnings))
            .transformOf(table, TransformSpec.NONE);
    positions.find(source.name()).ifPresent(old -> old.refuseMisfit(source.name(), now));
    GuardedColumns old = positions.guardsOf(source.name());
    for (String column : ColumnNames.of(source)) {
      if (old.of(column) != GuardedColumns.Guard.OPEN
          && now.guarded.of(column) == GuardedColumns.Guard.OPEN) {
        throw Errors.conflict("its pipeline hides the column \"" + column + "\"")
            .hint("Pass the --select, --exclude and --mask of its run.");
      }
    }
  }
}
