package dev.outfall.engine.plan;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.Position;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.embed.ElementTable;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.report.TableCounts;
import dev.outfall.engine.transform.ChangeHistory;
import dev.outfall.engine.transform.GuardedColumns;
import dev.outfall.engine.transform.Transform;
import dev.outfall.engine.value.ColumnNames;
import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Field;

/** Decides, for each table, what is read of it, where it goes and under which policies. */
public record Planner(TableRules rules, WriteSpec output, RunState state) {

  /** The sinks that take rows now. */
  public interface OpenSinks {
    /** Takes a step in each. One that fails there may be dropped. */
    void forEach(BiConsumer<Destination, Sink> step);
  }

  /** Plans for sinks that are open. */
  public List<TablePlan> plan(OpenSinks sinks, List<SourceTable> tables, Positions positions) {
    state.written.putAll(positions.allWritten());
    Function<String, Optional<TableName>> readers = TableLocations.readersAmong(tables);
    Optional<File> file = output.badRows().file().map(address -> new File(address.rest()));
    Optional<TableName> letters =
        file.map(own -> Errors.unchecked(own::getCanonicalPath)).flatMap(readers);
    if (letters.isPresent()) {
      throw Errors.usage("the run would read its own dead letters, as " + letters.get())
          .hint("Give --dead-letter a file in another place.");
    }
    Map<Integer, TableLocations> byPlace = new HashMap<>();
    sinks.forEach((to, sink) -> byPlace.put(to.place(), TableLocations.in(sink, readers)));
    List<TablePlan> plans = new ArrayList<>();
    for (SourceTable table : tables) {
      TableName name = table.resource().name();
      Optional<Position> position = positions.find(name);
      try {
        Transform transform = transformOf(table, TransformSpec.NONE);
        position.ifPresent(old -> old.refuseMisfit(name, transform));
        TableName target = transform.output.name();
        List<List<Field>> existing = new ArrayList<>();
        if (!isRouted(table)) {
          sinks.forEach(
              (to, sink) -> {
                TableLocations locations = requireNonNull(byPlace.get(to.place()));
                existing.add(
                    to.errors()
                        .write(name, () -> locations.place(name, target, position.isPresent())));
              });
        }
        if (!output.mode().checkpointed()) {
          existing.forEach(
              fields -> new ColumnGuard(rules, output.errors()).ofDestination(transform, fields));
        }
        SourceTable conformed =
            existing.stream()
                .filter(fields -> !fields.isEmpty())
                .findFirst()
                .map(fields -> table.conformTo(transform.projection.asSourceNames(fields)))
                .orElse(table);
        Transform bound = transformOf(conformed, transform);
        List<Destination> open = new ArrayList<>();
        sinks.forEach((to, sink) -> open.add(to));
        plans.add(plan(conformed, bound, open, position.isEmpty(), readers));
      } catch (RuntimeException e) {
        throw output.errors().writing(e, name);
      }
    }
    return List.copyOf(plans);
  }

  /** Plans rows that join whatever is there, without asking a sink. */
  public TablePlan ofChanges(SourceTable table) {
    return withoutSink(table, TransformSpec.NONE, false);
  }

  /** Plans a table without asking a sink, with transforms beside those that the job has for it. */
  public TablePlan withoutSink(SourceTable table, TransformSpec more, boolean fromStart) {
    Transform transform = transformOf(table, more);
    return plan(table, transform, output.destinations(), fromStart, place -> Optional.empty());
  }

  /** Refuses a setting that names what none of the tables has. */
  public void requireUsed(List<SourceTable> all) {
    List<Resource> tables = all.stream().map(SourceTable::resource).toList();
    if (tables.isEmpty()) {
      return;
    }
    rules.general().transforms().requireUsed(tables);
    for (TableRules.ForTables own : rules.overrides()) {
      List<Resource> matching =
          tables.stream().filter(table -> own.tables().covers(table.name())).toList();
      if (own.idle() && matching.isEmpty()) {
        continue;
      }
      own.tables().pick(tables.stream().map(Resource::name).toList(), List.of());
      own.only().requireUsed(matching, own.options().transforms());
    }
    for (String marker :
        rules.all().flatMap(options -> options.deletedColumn().stream()).toList()) {
      if (all.stream().noneMatch(table -> isMarkedBy(marker, table))) {
        throw Errors.usage("no table has a column \"" + marker + "\"")
            .during("use --deleted-column");
      }
    }
  }

  /**
   * Refuses what {@link #plan} would of these tables together, and leaves each one's own faults to
   * its turn.
   */
  public void refuseClashes(OpenSinks sinks, List<SourceTable> tables) {
    Function<String, Optional<TableName>> readers = TableLocations.readersAmong(tables);
    sinks.forEach((destination, sink) -> refuseClashes(TableLocations.in(sink, readers), tables));
  }

  public void refuseClashes(TableLocations locations, List<SourceTable> tables) {
    for (SourceTable table : tables) {
      TableName name = table.resource().name();
      if (!isRouted(table)) {
        locations.reserve(name, rules.of(name).destinationOf(name));
      }
    }
  }

  public Transform transformOf(SourceTable table, TransformSpec more) {
    TableName own = table.resource().name();
    TableOptions options = rules.of(own).with(more);
    TableName name = table instanceof ElementTable elements ? elements.fixed().orElse(own) : own;
    GuardedColumns guarded =
        GuardedColumns.of(own, ColumnNames.of(table.resource()), options.transforms());
    guarded.refuseOpenCopies(table.resource(), options.transforms());
    return new Transform(rules, table.resource(), options, options.destinationOf(name), guarded);
  }

  /** Binds again only if the table has changed its columns on request. */
  private Transform transformOf(SourceTable table, Transform earlier) {
    Resource now = table.resource();
    return earlier.source.equals(now)
        ? earlier
        : new Transform(rules, now, rules.of(now.name()), earlier.output.name(), earlier.guarded);
  }

  private boolean isMarkedBy(String marker, SourceTable table) {
    return rules.of(table.resource().name()).deletedColumn().equals(Optional.of(marker))
        && transformOf(table, TransformSpec.NONE).marker >= 0;
  }

  private boolean isRouted(SourceTable table) {
    TableOptions options = rules.of(table.resource().name());
    boolean resolved = table instanceof ElementTable elements && elements.fixed().isEmpty();
    if (resolved && options.into().isPresent()) {
      throw Errors.usage("a resolver and --into both choose the destination")
          .hint("Keep one of them.");
    }
    return resolved || !options.routingColumns().isEmpty();
  }

  private TablePlan plan(
      SourceTable whole,
      Transform first,
      List<Destination> destinations,
      boolean fromStart,
      Function<String, Optional<TableName>> readers) {
    TableName name = whole.resource().name();

    SourceTable table = first.narrow(first.keepingText(whole));
    Transform transform = transformOf(table, first);
    transform.projection.refuseEqualMasks(whole::uniqueColumns, name);
    Map<Destination, WritePolicy> policies = new LinkedHashMap<>();
    for (Destination destination : destinations) {
      PolicyPlanner own = new PolicyPlanner(rules.mode(), destination, output.routing());
      policies.put(
          destination,
          destination.errors().write(name, () -> own.of(rules.of(name), transform, fromStart)));
    }
    // Under a key, the last row to arrive wins. Without one, no row may be read twice.
    boolean anyOrder =
        destinations.stream().allMatch(each -> each.has(Feature.UNORDERED))
            && policies.values().stream().noneMatch(each -> each.mode().needsKey());
    WritePolicy strictest =
        Collections.min(policies.values(), Comparator.comparing(each -> each.mode().needsKey()));
    SourceTable from = (anyOrder ? table.inAnyOrder() : table).writtenUnder(strictest);
    Optional<ChangeHistory> history =
        rules.keepsHistory() ? Optional.of(ChangeHistory.OF_CHANGES) : Optional.empty();
    Resource rows = history.isPresent() ? ChangeHistory.of(transform.output) : transform.output;
    Resource to = NestedForms.after(state.written.getOrDefault(name, rows), rows);
    Optional<TableWrite.Routing> routing =
        isRouted(table)
            ? Optional.of(new TableWrite.Routing(rules.of(name).into(), readers))
            : Optional.empty();
    // Made here only to refuse, before any row is read, a template that does not fit.
    rules
        .of(name)
        .into()
        .filter(into -> routing.isPresent())
        .ifPresent(into -> new TemplateResolver(into, name, to));
    List<TableWrite> writes = new ArrayList<>();
    policies.forEach(
        (destination, policy) -> {
          TableCounts counts = state.tracker(destination).counts(name, to.name());
          counts.expect(transform.filter.isPresent() ? OptionalLong.empty() : from.estimatedRows());
          writes.add(
              new TableWrite(from, transform, history, to, policy, destination, counts, routing));
        });
    return new TablePlan(List.copyOf(writes));
  }
}
