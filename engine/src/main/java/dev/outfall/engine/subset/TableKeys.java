package dev.outfall.engine.subset;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnType;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.transform.CommitClock;
import dev.outfall.engine.transform.Filter;
import dev.outfall.engine.value.Fields;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** One table of a subset: its keys on disk, and a bit in memory for each of its rows. */
final class TableKeys implements AutoCloseable {
  final SourceTable table;
  final TransformSpec transforms;

  /** Whether it has a condition. */
  final boolean filtered;

  /** Whether its limit is another than that of all tables. */
  final boolean ownLimit;

  final List<Link> parents = new ArrayList<>();
  final List<Link> children = new ArrayList<>();

  /** The rows that meet its conditions. */
  final BitSet matching = new BitSet();

  final BitSet kept = new BitSet();
  int rows;

  /** Whether the deciding columns of some row could not be read. */
  boolean unreadable;

  private final List<String> tested;
  private final Map<List<String>, KeyFile> files = new HashMap<>();
  private @Nullable KeyFile identities;

  /** A foreign key between two tables that are read. */
  record Link(TableKeys child, List<String> columns, TableKeys parent, List<String> parentColumns) {
    BitSet pointingAtNothing() {
      return child.file(columns).nulls;
    }

    /** A value that no parent has exactly is one that the database compares more loosely. */
    void parentsOf(int row, IntConsumer visitor) {
      KeyHash key = child.file(columns).get(row);
      List<Integer> exact = new ArrayList<>();
      List<Integer> loose = new ArrayList<>();
      parent
          .file(parentColumns)
          .find(key, (other, at) -> (other.equals(key) ? exact : loose).add(at));
      (exact.isEmpty() ? loose : exact).forEach(visitor::accept);
    }

    /** A server takes 24 hours for 1 day, and [1.0] for [1], which no hash of their text does. */
    void requireParents() {
      Resource own = child.table.resource();
      if (columns.stream().noneMatch(name -> hasSpellings(own.fields().get(own.indexOf(name))))) {
        return;
      }
      BitSet settled = (BitSet) pointingAtNothing().clone();
      IntStream.range(0, child.rows).forEach(row -> parentsOf(row, unused -> settled.set(row)));
      if (settled.cardinality() < child.rows) {
        throw Errors.conflict(
                "a value of %s in %s is not spelled as in any row of %s, so its parent is not known"
                    .formatted(String.join(", ", columns), child.name(), parent.name()))
            .during("use --subset")
            .hint("Leave out one of the two with --exclude-table, or spell those values alike.");
      }
    }

    void childrenOf(int row, IntConsumer visitor) {
      KeyFile referenced = parent.file(parentColumns);
      KeyHash key = referenced.get(row);
      child
          .file(columns)
          .find(
              key,
              (other, at) -> {
                if (other.equals(key) || !referenced.contains(other)) {
                  visitor.accept(at);
                }
              });
    }
  }

  TableKeys(SourceTable table, TableRules rules) {
    this.table = table;
    transforms = rules.of(name()).transforms();
    Optional<Filter> filter = Filter.of(transforms, table.resource());
    filtered = filter.isPresent();
    tested = filter.map(Filter::columnNames).orElse(List.of());
    ownLimit = !transforms.limit().equals(rules.general().transforms().limit());
  }

  TableName name() {
    return table.resource().name();
  }

  long limit() {
    return transforms.limit().orElse(Long.MAX_VALUE);
  }

  /** Names all columns that decide whether a row is kept. */
  Set<String> deciding() {
    Set<String> columns = new TreeSet<>(table.resource().key());
    columns.addAll(tested);
    linked().forEach(columns::addAll);
    return columns;
  }

  /** Returns what tells rows apart, as far as they can be decided differently. */
  Function<IntFunction<@Nullable Object>, KeyHash> identity(Resource resource) {
    List<String> key = table.resource().key();
    int[] places =
        (key.isEmpty() ? deciding() : key).stream().mapToInt(resource::indexOf).toArray();
    return row -> KeyHash.of(pick(places, row));
  }

  /** Reads the deciding columns of all rows. A bad row is left to the read of its values. */
  void scan(CommitClock clock) {
    SourceTable narrow = table.narrowedTo(deciding(), List.of());
    Resource resource = narrow.resource();
    KeyFile own = new KeyFile();
    identities = own;
    Map<KeyFile, int[]> places = new HashMap<>();
    linked().forEach(columns -> files.computeIfAbsent(columns, unused -> new KeyFile()));
    files.forEach(
        (columns, file) ->
            places.put(file, columns.stream().mapToInt(resource::indexOf).toArray()));
    Function<IntFunction<@Nullable Object>, KeyHash> identity = identity(resource);
    PartScan.Reader reader =
        new PartScan.Reader() {
          @Override
          public void accept(
              Batch batch, BitSet matches, Map<Integer, Supplier<OutfallException>> failed) {
            for (int row = 0; row < batch.rowCount(); row++) {
              int at = row;
              IntFunction<@Nullable Object> values = index -> batch.columns().get(index).value(at);
              own.append(identity.apply(values));
              places.forEach((file, columns) -> file.append(KeyHash.ofKey(pick(columns, values))));
              matching.set(rows++, matches.get(row));
            }
          }

          @Override
          public void reject(
              @Nullable List<? extends @Nullable Object> values,
              @Nullable String raw,
              OutfallException error) {
            unreadable = true;
          }
        };
    PartScan scan = new PartScan(resource, Filter.of(transforms, resource), clock);
    narrow.split().forEach(part -> scan.read(part, true, reader));
    files.values().forEach(file -> file.index(row -> true));
  }

  /** Comes once the kept rows are known. */
  void settle() {
    requireNonNull(identities).index(kept::get);
  }

  boolean keeps(KeyHash identity) {
    return requireNonNull(identities).contains(identity);
  }

  @Override
  public void close() {
    files.values().forEach(KeyFile::close);
    if (identities != null) {
      identities.close();
    }
  }

  private static boolean hasSpellings(Field field) {
    return Nesting.hasShape(field)
        || ColumnType.of(field) == ColumnType.JSON
        || Fields.printedType(field).isPresent();
  }

  private Stream<List<String>> linked() {
    return Stream.concat(
        parents.stream().map(Link::columns), children.stream().map(Link::parentColumns));
  }

  private KeyFile file(List<String> columns) {
    return requireNonNull(files.get(columns));
  }

  private static List<@Nullable Object> pick(int[] places, IntFunction<@Nullable Object> row) {
    return IntStream.of(places).<@Nullable Object>mapToObj(row).toList();
  }
}
