package dev.outfall.engine;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.jspecify.annotations.Nullable;

/** Decides where each table goes and under which policy, and refuses what could destroy data. */
final class Planner {
  private final Job job;
  private final Job.Writing writing;
  private final RunState state;
  private final Capabilities capabilities;

  /** Refuses at once what the sink has not declared. */
  Planner(Job job, RunState state) {
    this.job = job;
    this.state = state;
    writing = job.writing();
    capabilities = job.sinks().first.capabilities();
    WriteMode mode = modeFor(true);
    if (!capabilities.modes().contains(mode)) {
      throw lacks("write mode " + mode)
          .hint(
              "Use "
                  + capabilities.modes().stream()
                      .filter(m -> !job.captures() || m == WriteMode.APPEND || m == WriteMode.MERGE)
                      .map(m -> "--write " + m)
                      .collect(joining(" or "))
                  + ".");
    }
    if (writing.versionColumn().isPresent() && !capabilities.has(Feature.VERSION_COLUMN)) {
      throw lacks("way to honour --version-column");
    }
    if (writing.softDelete() && !capabilities.has(Feature.SOFT_DELETE)) {
      throw lacks("way to honour --soft-delete");
    }
  }

  List<Route> plan(Sink sink, List<SourceTable> tables, Positions positions) {
    Map<String, TableName> read = new HashMap<>();
    tables.forEach(t -> t.location().ifPresent(place -> read.put(place, t.resource().name())));
    List<SourceTable> spread = tables.stream().filter(t -> t.location().isEmpty()).toList();
    Function<String, Optional<TableName>> readers =
        location ->
            Optional.ofNullable(read.get(location))
                .or(
                    () ->
                        spread.stream()
                            .filter(t -> t.reads(location))
                            .map(t -> t.resource().name())
                            .findFirst());
    job.badRows()
        .deadLetter()
        .filter(LetterFile::serves)
        .map(LetterFile::location)
        .flatMap(readers)
        .ifPresent(
            table -> {
              throw new OutfallException(
                      ErrorCode.USAGE, "the run would read its own dead letters, as " + table)
                  .hint("Give --dead-letter a file in another place.");
            });
    Map<String, TableName> written = new HashMap<>();
    List<Route> routes = new ArrayList<>();
    for (SourceTable table : tables) {
      TableName name = table.resource().name();
      try {
        TableName destination = destinationOf(table);
        Optional<Route.Branching> branching = branching(table, readers);
        Optional<TableLookup.Entry> entry =
            branching.isEmpty() ? lookUp(sink, destination) : Optional.empty();
        if (branching.isEmpty()) {
          String location = locationOf(entry, destination);
          refuseReserved(destination);
          refuseRead(readers.apply(location));
          refuseRival(name, destination, written.put(location, name));
        }
        Optional<Position> position = positions.find(name);
        position.ifPresent(old -> refuseMisfit(name, old.written().name(), destination, entry));
        List<Field> existing = entry.map(TableLookup.Entry::fields).orElse(List.of());
        SourceTable conformed = existing.isEmpty() ? table : table.conformTo(existing);
        routes.add(route(conformed, destination, position.isEmpty(), branching));
      } catch (RuntimeException e) {
        throw job.endpoints().writing(e, name);
      }
    }
    requireMarker(job, routes);
    return List.copyOf(routes);
  }

  static void requireMarker(Job job, List<Route> routes) {
    String marker = job.writing().deletedColumn().orElse(null);
    if (marker != null && !routes.isEmpty() && routes.stream().allMatch(r -> r.deletedColumn < 0)) {
      throw new OutfallException(ErrorCode.USAGE, "no table has a column \"" + marker + "\"")
          .during("use --deleted-column");
    }
  }

  /** Returns the route of rows that join whatever is there, without asking the sink. */
  Route ofChanges(SourceTable table) {
    return route(
        table, destinationOf(table), false, branching(table, location -> Optional.empty()));
  }

  static Optional<TableLookup.Entry> lookUp(Sink sink, TableName destination) {
    return sink instanceof TableLookup lookup
        ? Optional.of(lookup.lookUp(destination))
        : Optional.empty();
  }

  static String locationOf(Optional<TableLookup.Entry> entry, TableName destination) {
    return entry.map(TableLookup.Entry::location).orElse(destination.qualified());
  }

  private TableName destinationOf(SourceTable table) {
    TableName own = table.resource().name();
    return writing.destinationOf(
        table instanceof ElementTable elements ? elements.fixed().orElse(own) : own);
  }

  private Optional<Route.Branching> branching(
      SourceTable table, Function<String, Optional<TableName>> readers) {
    boolean resolved = table instanceof ElementTable elements && elements.fixed().isEmpty();
    if (resolved && writing.into().isPresent()) {
      throw new OutfallException(
              ErrorCode.USAGE, "a resolver and --into both choose the destination")
          .hint("Keep one of them.");
    }
    return resolved || !writing.routingColumns().isEmpty()
        ? Optional.of(new Route.Branching(writing.into(), readers))
        : Optional.empty();
  }

  private Route route(
      SourceTable table,
      TableName destination,
      boolean fromStart,
      Optional<Route.Branching> branching) {
    Resource source = table.resource();
    List<String> key = writing.key().isEmpty() ? source.key() : writing.key();
    List<Field> fields = source.fields().stream().map(this::requiredIfKey).toList();
    fields.forEach(ColumnType::of);
    Resource resource = new Resource(destination, fields, key);
    WriteMode mode = modeFor(!key.isEmpty());
    // A sink that can replace holds tables; one that cannot is a stream or a key-value store.
    boolean onlyIfEmpty =
        writing.mode().isEmpty()
            && !job.captures()
            && fromStart
            && capabilities.modes().contains(WriteMode.REPLACE)
            && !(job.checkpointed() && mode.needsKey());
    VersionRule version =
        writing
            .versionColumn()
            .<VersionRule>map(VersionRule.HighestValue::new)
            .orElse(VersionRule.LAST_TO_ARRIVE);
    WritePolicy policy = new WritePolicy(mode, key, version, onlyIfEmpty, writing.softDelete());
    boolean byWholeRow =
        job.captures()
            && key.isEmpty()
            && !writing.softDelete()
            && capabilities.has(Feature.MERGES_WITHOUT_KEY);
    if (!byWholeRow) {
      policy.validate(resource);
    }
    // Under a key, the last row to arrive wins.
    boolean anyOrder = capabilities.has(Feature.UNORDERED) && !mode.needsKey();
    SourceTable from = (anyOrder ? table.inAnyOrder() : table).writtenUnder(policy);
    Resource to = job.keepsHistory() ? History.of(resource) : resource;
    // Made here only to refuse, before any row is read, a template that does not fit.
    branching
        .flatMap(Route.Branching::template)
        .ifPresent(into -> new TemplateResolver(into, source.name(), to));
    Tally tally = state.tally(source.name(), destination);
    tally.expect(from.estimatedRows());
    return new Route(
        from,
        to,
        policy,
        tally,
        writing.deletedColumn().map(resource::indexOf).orElse(-1),
        branching);
  }

  private WriteMode modeFor(boolean hasKey) {
    if (job.captures()) {
      return writing.mode().orElse(WriteMode.MERGE);
    }
    if (writing.deletedColumn().isPresent()) {
      return WriteMode.MERGE;
    }
    if (writing.versionColumn().isPresent()) {
      return writing.mode().orElse(WriteMode.UPSERT);
    }
    // Never a mode that removes rows unasked; a sink that only replaces is guarded by onlyIfEmpty.
    Stream<WriteMode> preferred =
        job.checkpointed()
            ? Stream.of(
                hasKey ? WriteMode.UPSERT : WriteMode.APPEND, WriteMode.APPEND, WriteMode.UPSERT)
            : Stream.of(WriteMode.APPEND, WriteMode.UPSERT, WriteMode.REPLACE);
    return writing
        .mode()
        .or(() -> preferred.filter(capabilities.modes()::contains).findFirst())
        .orElse(WriteMode.APPEND);
  }

  private Field requiredIfKey(Field field) {
    if (!writing.key().contains(field.getName())) {
      return field;
    }
    FieldType type = new FieldType(false, field.getType(), null, field.getMetadata());
    return new Field(field.getName(), type, field.getChildren());
  }

  private OutfallException lacks(String what) {
    return job.endpoints().writing(new OutfallException(ErrorCode.USAGE, "it has no " + what));
  }

  /** Either way, the rows behind the checkpoint would be missing from the table. */
  private static void refuseMisfit(
      TableName name, TableName before, TableName now, Optional<TableLookup.Entry> entry) {
    if (!before.qualified().equals(now.qualified())) {
      throw Resume.misfit(
          name, "its checkpoint is of rows that went to " + before + ", not " + now);
    }
    if (entry.filter(found -> found.fields().isEmpty()).isPresent()) {
      throw Resume.misfit(name, "the table " + now + " has a checkpoint, but was dropped");
    }
  }

  static void refuseReserved(TableName destination) {
    if (!Selection.isData(destination)) {
      throw new OutfallException(ErrorCode.USAGE, "names that begin with _outfall are reserved")
          .hint("Choose another with --into.");
    }
  }

  static void refuseRead(Optional<TableName> read) {
    if (read.isPresent()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "its destination is " + read.get() + ", which this run also reads")
          .hint("Choose another destination, or another table with --into.");
    }
  }

  static void refuseRival(TableName name, TableName destination, @Nullable TableName rival) {
    if (rival != null) {
      throw new OutfallException(
              ErrorCode.CONFLICT, rival + " and " + name + " would both land in " + destination)
          .hint("Pick one with --table, or keep them apart with {_table} or {_schema} in --into.");
    }
  }
}
