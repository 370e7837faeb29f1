package dev.outfall.engine.transform;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.batch.BatchBuilder;
import dev.outfall.engine.batch.OldRows;
import dev.outfall.engine.batch.RowSubset;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.expression.RowFact;
import dev.outfall.engine.job.Condition;
import dev.outfall.engine.job.TableOptions;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.value.Digest;
import dev.outfall.engine.value.Fields;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Turns the batches that a source fills into those that sinks get: it marks deletes, filters rows,
 * and picks, renames, casts, masks and computes columns. Columns that stay as they are, are not
 * copied.
 */
public final class Transform {
  /** The table that it is bound to. */
  public final Resource source;

  /** What the source fills. */
  public final Resource input;

  /** The rows after it, under their destination's name. */
  public final Resource output;

  /** Of the whole table, whatever part of it is read. */
  public final GuardedColumns guarded;

  public final Projection projection;
  public final Optional<Filter> filter;

  /** Tells one filter from another, and is empty for none. */
  public final String filterDigest;

  /** Tells one set of computed columns from another, and is empty for none. */
  public final String expressionDigest;

  /** The position in the input of the column that marks deleted rows, or -1. */
  public final int marker;

  /** Whether a row's table is chosen by a column that depends on the time. */
  public final boolean routesByTime;

  private final ProjectedChanges projectedChanges;
  private final Set<String> computedFrom;
  private final boolean plain;
  private final Supplier<Optional<Filter>> stable;
  private Optional<ChangeFilter> changeFilter;
  private List<UuidKey> shuffledUuids = List.of();
  // The output's columns that say which row a delete is of, and where.
  private final BitSet deciding = new BitSet();

  public Transform(
      TableRules rules,
      Resource source,
      TableOptions options,
      TableName destination,
      GuardedColumns guarded) {
    this.source = source;
    this.guarded = guarded;
    TransformSpec transforms = options.transforms();
    List<String> columns = ColumnNames.of(source);
    projection = new Projection(source, transforms, rules.masks());
    projectedChanges = new ProjectedChanges(projection);
    expressionDigest = projection.digest;
    computedFrom = GuardedColumns.computedFrom(source.name(), columns, transforms);
    Map<String, Condition> conditions =
        transforms.subset() ? Map.of() : transforms.conditionsOf(source.name(), columns);
    filter = Filter.ofAll(List.copyOf(conditions.values()), source, transforms.hides());
    String text = String.join("\0", conditions.keySet()).replaceAll("\\s+", " ").strip();
    filterDigest = conditions.isEmpty() ? "" : Digest.sha256(text).substring(0, 16);
    marker = options.deletedColumn().map(name -> markerOf(source, transforms, name)).orElse(-1);
    List<String> key = keyOf(rules, source, options);
    List<Field> fields = new ArrayList<>(projection.fields());
    if (!options.key().isEmpty()) {
      fields.replaceAll(
          own -> key.contains(own.getName()) ? Fields.like(own, own.getName(), false) : own);
    }
    output = new Resource(destination, fields, key);
    output.fields().forEach(ColumnType::of);
    plain = projection.isPlain() && filter.isEmpty() && marker < 0;
    input = plain ? output : source.withName(destination);
    Stream.of(key, options.routingColumns(), options.versionColumn().stream().toList())
        .flatMap(List::stream)
        .mapToInt(name -> output.indexOf(projection.resolve(name)))
        .filter(index -> index >= 0)
        .forEach(deciding::set);
    routesByTime =
        options.routingColumns().stream()
            .map(projection::resolve)
            .anyMatch(timeDependentColumns()::contains);
    List<Integer> identity =
        deciding.stream()
            .flatMap(i -> projection.sourcesOf(projection.outputs.get(i)).stream())
            .boxed()
            .toList();
    boolean captured = rules.mode().seesEveryChange();
    new StableKey(source, output, projection, filter, deciding)
        .require(options, captured && !rules.keepsHistory(), captured);
    ChangeFilter.Leaving leaving =
        key.isEmpty()
            ? ChangeFilter.Leaving.NOTHING
            : captured || options.isSetTo(WriteMode.MERGE)
                ? ChangeFilter.Leaving.UPDATES_AND_DELETES
                : ChangeFilter.Leaving.DELETES;
    stable = () -> ChangeFilter.restrictedTo(identity, conditions.values(), source);
    changeFilter =
        filter.map(
            test ->
                new ChangeFilter(
                    test, captured ? stable.get() : Optional.empty(), leaving, marker >= 0));
  }

  /** Binds a table under the names and types that a job has for it, with all of its columns. */
  public static Transform of(TableRules rules, Resource table) {
    TableOptions own = rules.of(table.name());
    TableOptions options =
        TableOptions.plain(WriteMode.APPEND, List.of(), Optional.empty())
            .with(own.transforms().namesAndTypes());
    GuardedColumns guarded =
        GuardedColumns.of(table.name(), ColumnNames.of(table), options.transforms());
    return new Transform(rules, table, options, own.destinationOf(table.name()), guarded);
  }

  /**
   * Returns a table that does not infer a type for a column which is only cast to text or bytes, so
   * that 1e3 stays as it was written.
   */
  public SourceTable keepingText(SourceTable table) {
    List<Field> texts = new ArrayList<>();
    for (Projection.Output each : projection.outputs) {
      ColumnType type = ColumnType.of(each.field());
      if (each.way() == Projection.Way.CAST
          && (type == ColumnType.TEXT || type == ColumnType.BINARY)
          && !isTested(each.index())) {
        texts.add(ColumnType.TEXT.field(input.fields().get(each.index()).getName(), true));
      }
    }
    return texts.isEmpty() ? table : table.conformTo(texts);
  }

  /** Names the output's columns that depend on the time, and so differ each time they are made. */
  public List<String> timeDependentColumns() {
    return projection
        .computed()
        .filter(projection::readsTime)
        .map(each -> each.field().getName())
        .toList();
  }

  /** Whether a batch must not span files. */
  public boolean readsFile() {
    return filter.filter(own -> own.reads(RowFact.FILE)).isPresent()
        || projection
            .computed()
            .anyMatch(each -> projection.derivations.reads(each.slot(), RowFact.FILE));
  }

  /**
   * Names a computed column that some change lacks the values for. If a change sends none of what a
   * column is computed from, that column is unchanged too.
   */
  public Optional<String> uncomputable(Batch batch) {
    Changes changes = batch.changes().filter(own -> own.unsent().isPresent()).orElse(null);
    for (Projection.Output each :
        changes == null ? List.<Projection.Output>of() : projection.computed().toList()) {
      BitSet sources = projection.sourcesOf(each);
      boolean timed = projection.readsTime(each);
      for (int row = 0; row < batch.rowCount(); row++) {
        BitSet unsent = requireNonNull(changes).unsentIn(row);
        unsent.and(sources);
        if (!unsent.isEmpty() && (timed || !unsent.equals(sources))) {
          return Optional.of(each.field().getName());
        }
      }
    }
    return Optional.empty();
  }

  /** Returns a table that reads no more than this needs, as far as it can. */
  public SourceTable narrow(SourceTable table) {
    if (plain) {
      return table;
    }
    Set<String> needed = new HashSet<>();
    projection.outputs.forEach(
        each -> {
          BitSet sources = projection.sourcesOf(each);
          if (each.index() >= 0) {
            sources.set(each.index());
          }
          sources.stream().forEach(index -> needed.add(input.fields().get(index).getName()));
        });
    // What an expression reads decides whether it applies, also if its result is left out.
    needed.addAll(computedFrom);
    IntStream.range(0, input.fields().size())
        .filter(this::isTested)
        .forEach(index -> needed.add(input.fields().get(index).getName()));
    // Without its twin in another case, a column would answer to the flags that name the twin.
    Set<String> anyCase = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    anyCase.addAll(needed);
    ColumnNames.of(source).stream().filter(anyCase::contains).forEach(needed::add);
    // A row that is marked as deleted counts whatever the filter says of it.
    return table.narrowedTo(
        needed, filter.filter(own -> marker < 0).map(own -> own.bounds).orElse(List.of()));
  }

  /**
   * Takes over a batch, and returns the one that goes in its place.
   *
   * @param misfits hears of each row that a cast or an expression fails on
   * @param leftOut hears which rows are not in that one
   */
  public Batch apply(
      Batch batch,
      RowContext context,
      BufferAllocator allocator,
      BatchBuilder.BadInput misfits,
      Consumer<BitSet> leftOut) {
    if (plain) {
      return batch;
    }
    BitSet dropped = new BitSet();
    Batch all;
    try (Filter.Verdict verdict =
            filter
                .map(own -> own.test(batch.columns(), batch.rowCount(), context, allocator))
                .orElse(null);
        DerivedColumns values =
            new DerivedColumns(
                projection.derivations,
                batch.columns()::get,
                batch.rowCount(),
                context,
                allocator)) {
      all = project(batch, verdict, values, allocator, dropped, misfits);
    } finally {
      batch.release();
    }
    if (dropped.isEmpty()) {
      return all;
    }
    try {
      leftOut.accept(dropped);
      return RowSubset.without(all, dropped, allocator);
    } finally {
      all.release();
    }
  }

  /** Says, before any batch, that each row may be a new state of one that met the filter. */
  public void deleteWhatLeaves() {
    changeFilter =
        filter.map(
            test -> new ChangeFilter(test, stable.get(), ChangeFilter.Leaving.ALL, marker >= 0));
  }

  /** Says, before any batch, that rows come to their writers by the key as it is before a cast. */
  public void requireOneSpellingOfKey() {
    shuffledUuids = UuidKey.allOf(source, projection, output.key());
  }

  /** Whether rows keep their values, and no column must be checked for NULL anew. */
  public boolean changesNothing() {
    return plain && output.fields().equals(source.fields());
  }

  /** Whether each row of the source arrives, and as no delete. */
  public boolean keepsAllRows() {
    return filter.isEmpty() && marker < 0;
  }

  private static int markerOf(Resource source, TransformSpec transforms, String name) {
    List<String> columns = ColumnNames.of(source);
    String own = transforms.sourceName(source.name(), columns, name);
    if (transforms.additionsOf(source.name(), columns).stream()
        .anyMatch(each -> each.name().equalsIgnoreCase(own))) {
      throw Errors.usage(
              "it reads the source's values, and \"%s\" of %s is computed by --add"
                  .formatted(name, source.name()))
          .during("use --deleted-column")
          .hint("Compute that column in --query, or give the one of --add another name.");
    }
    return source.indexOf(own);
  }

  private boolean isTested(int index) {
    return index == marker || filter.filter(own -> own.columns.get(index)).isPresent();
  }

  private Batch project(
      Batch batch,
      Filter.@Nullable Verdict verdict,
      DerivedColumns values,
      BufferAllocator allocator,
      BitSet dropped,
      BatchBuilder.BadInput misfits) {
    List<Operation> operations =
        new ArrayList<>(batch.changes().map(Changes::operations).orElse(List.of()));
    if (marker >= 0) {
      operations = DeleteMarkers.apply(batch.columns().get(marker), batch);
    }
    BitSet leaving = new BitSet();
    Map<Integer, Supplier<OutfallException>> bad = new TreeMap<>();
    if (verdict != null) {
      changeFilter
          .orElseThrow()
          .apply(batch, verdict, operations, dropped, leaving, bad, allocator);
    }
    BitSet wanted = (BitSet) dropped.clone();
    wanted.flip(0, batch.rowCount());
    values.compute(projection.computed().map(Projection.Output::slot).toList(), wanted);
    List<Column> made = new ArrayList<>();
    try {
      int width = output.fields().size();
      for (int i = 0; i < width; i++) {
        int slot = projection.outputs.get(i).slot();
        made.add(values.get(slot).shareAs(output.fields().get(i)));
        // Without a key, a delete has all of its row's values, and is matched by them.
        boolean byKey = !output.key().isEmpty() && !deciding.get(i);
        BitSet blank = projectedChanges.withoutInputs(i, byKey, batch, operations, values);
        if (!deciding.get(i)) {
          blank.or(leaving);
        }
        values
            .misfits(slot)
            .forEach(
                (row, error) -> {
                  if (!dropped.get(row) && !blank.get(row)) {
                    bad.putIfAbsent(row, error);
                  }
                });
        if (!blank.isEmpty()) {
          made.set(i, ProjectedChanges.blank(made.get(i), blank, allocator)).close();
        }
      }
      shuffledUuids.forEach(key -> key.check(batch, wanted, bad));
      for (Map.Entry<Integer, Supplier<OutfallException>> misfit : bad.entrySet()) {
        int row = misfit.getKey();
        dropped.set(row);
        if (OldRows.is(batch, row)) {
          continue;
        }
        misfits.reject(
            operations.isEmpty() ? Operation.SNAPSHOT : operations.get(row),
            ChangeHistory.positionOf(batch, row),
            batch.columns().stream().<@Nullable Object>map(column -> column.value(row)).toList(),
            null,
            batch.badRow(row, misfit.getValue().get().reason()));
      }
      Changes changes =
          operations.isEmpty() ? null : projectedChanges.beside(batch, operations, made, allocator);
      return RowSubset.withColumns(batch, output, made.subList(0, width), changes);
    } catch (Throwable thrown) {
      made.forEach(Column::close);
      throw thrown;
    }
  }

  private List<String> keyOf(TableRules rules, Resource source, TableOptions options) {
    if (!options.key().isEmpty()) {
      return options.key().stream().map(projection::resolve).toList();
    }
    List<String> kept =
        source.key().stream().flatMap(name -> projection.nameOf(name).stream()).toList();
    if (kept.size() < source.key().size()) {
      rules.mode().refuseLostKey(options, source.key());
      return List.of();
    }
    return kept;
  }
}
