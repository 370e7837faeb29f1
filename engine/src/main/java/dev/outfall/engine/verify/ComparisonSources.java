package dev.outfall.engine.verify;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Address;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.Routes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.embed.PlainTable;
import dev.outfall.engine.error.ErrorContext;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.engine.job.Connectors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Endpoint;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.plan.ColumnGuard;
import dev.outfall.engine.plan.Planner;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.plan.TemplateResolver;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.TableScan;
import dev.outfall.engine.transform.Transform;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.value.Fields;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * The source and one destination, each opened for reading at one moment, with their tables paired.
 */
final class ComparisonSources implements AutoCloseable {
  final Map<TableName, TableComparison> comparisons = new LinkedHashMap<>();

  /** What the comparisons do not look at, each as a phrase. */
  final List<String> leftOut = new ArrayList<>();

  /** The destination's tables, without their rows. */
  List<SourceTable> stored = List.of();

  private final Job job;
  private final long seed;
  private final FailureSignal.Alarm alarm;
  private final TableScan scan;
  private final Consumer<String> warnings;
  private final List<Source> open = new CopyOnWriteArrayList<>();

  ComparisonSources(Comparer comparer, TableScan scan) {
    job = comparer.job();
    seed = comparer.seed();
    warnings = comparer.warnings();
    this.scan = scan;
    comparer.stop().check();
    alarm = comparer.stop().onFailure(() -> open.forEach(Source::cancel));
  }

  /** Returns the connector that reads a destination, if one does. */
  static Optional<SourceFactory> readerOf(Destination destination) {
    String scheme = destination.endpoint().address().map(Address::scheme).orElse("-");
    return Connectors.sources().stream()
        .filter(factory -> !scheme.equals("-") && factory.schemes().contains(scheme))
        .filter(SourceFactory::readsBack)
        .findFirst();
  }

  /**
   * Compares only the columns that the pipeline brings, which under change capture may be fewer.
   */
  void open(Checkpoint committed, Optional<List<SourceTable>> known) {
    Positions positions = new Positions(committed);
    if (job.askLog(ChangeFeed::isRelayed).orElse(false)) {
      throw Errors.usage("it holds changes, and no current rows to compare with")
          .during("verify against " + job.errors().source())
          .hint("Verify the destination against the database that the changes come from.");
    }
    Set<String> heldBack = StateKey.HELD_BACK.in(committed).keySet();
    BiPredicate<TableName, String> brought =
        (table, column) -> !job.mode().seesEveryChange() || positions.mayHave(table, column);
    // Such a selection is of some of the pipeline's tables, which may be gone by now.
    boolean whole = !job.input().selection().lenient();
    Planner planner = new Planner(job.rules(), job.output(), new RunState(job.output(), warnings));
    Source source = job.input().sources().next();
    open.add(source);
    List<SourceTable> selected = job.inspect(source, scan.threads(), warnings);
    List<SourceTable> tables =
        selected.stream()
            .filter(table -> !heldBack.contains(table.resource().name().toString()))
            .toList();
    heldBack.forEach(table -> leftOut.add("the table " + table + ", which is held back"));
    if (tables.isEmpty() && whole) {
      throw new OutfallException(ErrorCode.NOT_FOUND, "it has no table that the user may see")
          .during("verify against " + job.errors().source())
          .hint("Check the address and the user's rights. A view needs --table.");
    }
    if (whole) {
      planner.requireUsed(selected);
    }
    new ColumnGuard(job.rules(), job.errors()).ofCatalog(tables, positions);
    Map<TableName, Set<TableName>> names = new LinkedHashMap<>();
    Map<TableName, Set<TableName>> earlier = new HashMap<>();
    for (SourceTable table : tables) {
      TableWrite write = planner.ofChanges(table).lead();
      names.put(write.name(), destinationsOf(write));
      earlier.put(write.name(), earlierDestinationsOf(write, committed));
    }
    List<SourceTable> read =
        known.orElseGet(
            () ->
                openDestination(
                    Stream.concat(names.values().stream(), earlier.values().stream())
                        .flatMap(Set::stream)
                        .toList()));
    stored = read.stream().<SourceTable>map(table -> PlainTable.of(table.resource())).toList();
    boolean oneToOne = isOneFile() && read.size() == 1 && tables.size() == 1;
    Optional<SourceTable> only = oneToOne ? Optional.of(read.get(0)) : Optional.empty();
    Map<String, SourceTable> byName = new HashMap<>();
    for (UnaryOperator<String> fold :
        List.<UnaryOperator<String>>of(name -> name, name -> name.toLowerCase(Locale.ROOT))) {
      read.forEach(
          table ->
              spellings(table.resource().name())
                  .forEach(name -> byName.putIfAbsent(fold.apply(name), table)));
    }
    Set<TableName> paired =
        names.values().stream()
            .flatMap(Set::stream)
            .flatMap(wanted -> find(byName, wanted).stream())
            .map(found -> found.resource().name())
            .collect(Collectors.toCollection(HashSet::new));
    for (SourceTable table : tables) {
      TableName name = table.resource().name();
      Transform transform = planner.transformOf(table, TransformSpec.NONE);
      Map<TableName, SourceTable> theirs = new LinkedHashMap<>();
      for (TableName wanted : requireNonNull(names.get(name))) {
        Optional<SourceTable> found = find(byName, wanted).or(() -> only);
        if (found.isPresent()) {
          theirs.put(wanted, conform(found.get(), transform.output));
        } else if (!isOneFile()) {
          warnings.accept(job.errors().sink() + " has no table " + wanted + ".");
        }
      }
      for (TableName old : requireNonNull(earlier.get(name))) {
        // A destination may take two names for one table, whose rows must count once.
        find(byName, old)
            .filter(found -> paired.add(found.resource().name()))
            .ifPresent(found -> theirs.put(old, conform(found, transform.output)));
      }
      SourceTable conformed = table;
      if (!theirs.isEmpty() && job.rules().of(name).routingColumns().isEmpty()) {
        List<Field> there = asText(theirs.values().iterator().next().resource());
        conformed =
            table.conformTo(
                transform.projection.asSourceNames(there).stream()
                    .filter(field -> !isStoredFormOf(table.resource(), field))
                    .toList());
      }
      TableWrite write = planner.ofChanges(conformed).lead();
      Predicate<String> isCompared = column -> brought.test(name, column);
      List<String> timed = write.transform.timeDependentColumns();
      noteColumns(name, timed, "the time of the run decides");
      ComparedColumns compared =
          ComparedColumns.of(
              write,
              isCompared.and(column -> !timed.contains(column)),
              List.copyOf(theirs.values()));
      boolean archive =
          positions
              .find(name)
              .flatMap(own -> job.askLog(feed -> feed.keepsArchive(name, own.source())))
              .orElse(false);
      comparisons.put(
          name,
          new TableComparison(write.from, theirs, compared, scan, seed, job.errors(), archive));
      noteColumns(
          name,
          ColumnNames.of(write.to).stream().filter(isCompared.negate()).toList(),
          "change capture does not bring");
      String why = "only " + job.errors().sink() + " has";
      theirs.forEach((there, found) -> noteColumns(there, unsent(found.resource(), write), why));
    }
    open.forEach(each -> leftOut.addAll(each.leftOut()));
  }

  private void noteColumns(TableName table, List<String> columns, String why) {
    if (!columns.isEmpty()) {
      leftOut.add(
          "the column%s %s of %s, which %s"
              .formatted(columns.size() == 1 ? "" : "s", String.join(", ", columns), table, why));
    }
  }

  /** Returns the columns of a destination's table that the pipeline does not write. */
  static List<String> unsent(Resource stored, TableWrite write) {
    List<String> names = ColumnNames.of(stored);
    List<Integer> sent =
        ColumnNames.of(write.to).stream().map(name -> ColumnNames.findAsSink(names, name)).toList();
    return names.stream()
        .filter(name -> !sent.contains(names.indexOf(name)))
        .filter(name -> !(write.policy.softDelete() && name.equals(WritePolicy.DELETED_AT)))
        .toList();
  }

  @Override
  public void close() {
    alarm.close();
    open.forEach(Source::close);
  }

  private Set<TableName> destinationsOf(TableWrite write) {
    if (!write.isRouted()) {
      return Set.of(write.to.name());
    }
    Set<TableName> found = ConcurrentHashMap.newKeySet();
    scan.read(
        write.from,
        Optional.of(write.transform),
        job.errors(),
        part -> {
          TemplateResolver resolver = write.resolver().orElseThrow();
          return batch -> {
            IntStream.range(0, batch.rowCount())
                .forEach(row -> found.add(TableComparison.tableOf(resolver, batch, row)));
            Errors.require(
                found.size() <= job.output().routing().maxDistinct(),
                "max-destinations",
                "at least as many as the rows are routed to");
          };
        });
    found.remove(write.to.name());
    return found;
  }

  /** Returns where rows have been routed to, since the source may have none for a table by now. */
  private Set<TableName> earlierDestinationsOf(TableWrite write, Checkpoint committed) {
    Routes routes = Routes.keyOf(write.name()).in(committed);
    if (routes.areOf(write.to.name())) {
      return routes.tables();
    } else if (write.isRouted()) {
      leftOut.add("any table " + write.to.name() + " that none of the source's rows go to");
    }
    return Set.of();
  }

  private static Optional<SourceTable> find(Map<String, SourceTable> byName, TableName wanted) {
    Stream<String> folded = spellings(wanted).map(each -> each.toLowerCase(Locale.ROOT));
    return Stream.concat(spellings(wanted), folded)
        .flatMap(each -> Stream.ofNullable(byName.get(each)))
        .findFirst();
  }

  List<SourceTable> openDestination(List<TableName> names) {
    Endpoint<Sink> endpoint = job.output().destination().endpoint();
    SourceFactory factory = readerOf(job.output().destination()).orElseThrow();
    Map<String, String> options = new HashMap<>(endpoint.options());
    options
        .keySet()
        .removeIf(name -> factory.options().stream().noneMatch(option -> option.isNamed(name)));
    List<String> spelled = names.stream().flatMap(ComparisonSources::spellings).distinct().toList();
    Selection selection =
        new Selection(isOneFile() ? List.of() : spelled, Optional.empty(), Set.of(), true);
    try {
      Source source =
          factory.create(endpoint.address().orElseThrow(), Options.of(factory.options(), options));
      open.add(source);
      return names.isEmpty()
          ? List.of()
          : source.open(new SourceContext(selection, scan.threads(), warning -> {}, false, true));
    } catch (RuntimeException e) {
      OutfallException error = new ErrorContext(endpoint.shown(), "", false).reading(e);
      if (error.code() != ErrorCode.NOT_FOUND) {
        throw error;
      }
      warnings.accept(Errors.firstLine(error) + " Its rows count as missing.");
      return List.of();
    }
  }

  /** Its table is named after the file, whatever was written to it. */
  private boolean isOneFile() {
    Destination sink = job.output().destination();
    return sink.has(Feature.ORDERED) && !sink.has(Feature.HOLDS_CHECKPOINT);
  }

  /** A file that was written without a header has its columns by place. */
  private SourceTable conform(SourceTable found, Resource sent) {
    List<Field> wanted = asText(sent);
    List<String> ours = ColumnNames.of(sent);
    List<String> theirs = ColumnNames.of(found.resource());
    if (!isOneFile() || ours.size() != theirs.size() || !Collections.disjoint(ours, theirs)) {
      return found.conformTo(wanted);
    }
    return new Renamed(found.conformTo(named(wanted, theirs)), ours);
  }

  private static List<Field> named(List<Field> fields, List<String> names) {
    return IntStream.range(0, fields.size())
        .mapToObj(i -> Fields.like(fields.get(i), names.get(i), true))
        .toList();
  }

  private record Renamed(SourceTable table, List<String> names) implements SourceTable {
    @Override
    public Resource resource() {
      return new Resource(
          table.resource().name(), named(table.resource().fields(), names), List.of());
    }

    @Override
    public List<Part> split() {
      return table.split();
    }

    @Override
    public boolean typesAreInferred() {
      return table.typesAreInferred();
    }
  }

  /** A file of text holds bytes as Base64, which only a cast may read as such. */
  private static List<Field> asText(Resource resource) {
    List<Field> fields = new ArrayList<>(resource.fields());
    fields.replaceAll(
        own ->
            ColumnType.of(own) == ColumnType.BINARY
                ? ColumnType.TEXT.field(own.getName(), true)
                : own);
    return fields;
  }

  /**
   * Whether a column is how a destination keeps the source's type, which it lacks or reads back as
   * another. The values are then compared in the source's.
   */
  private static boolean isStoredFormOf(Resource source, Field stored) {
    ColumnType theirs = ColumnType.of(stored);
    return source.fields().stream()
        .filter(own -> own.getName().equalsIgnoreCase(stored.getName()))
        .anyMatch(
            own ->
                switch (ColumnType.of(own)) {
                  case BOOLEAN -> Fields.isWhole(theirs);
                  case INSTANT -> theirs == ColumnType.TIMESTAMP;
                  case TIME ->
                      FieldNote.anyType(stored).filter(type -> type.startsWith("time")).isPresent();
                  default -> false;
                });
  }

  private static Stream<String> spellings(TableName name) {
    return Stream.of(name.qualified(), name.toString());
  }
}
