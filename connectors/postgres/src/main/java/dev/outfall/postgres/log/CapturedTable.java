package dev.outfall.postgres.log;

import dev.outfall.api.Resource;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.jdbc.log.FollowedTable;
import dev.outfall.jdbc.log.Subscription;
import dev.outfall.jdbc.log.TablePosition;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** One table in the stream: its columns as the log has them, and what DDL has done to it. */
final class CapturedTable extends FollowedTable<WalPoint, PgFingerprint> {
  final long oid;
  final long membership;
  private final LogCatalog catalog;
  private final Map<String, Integer> columns;
  private final Map<Long, Long> files;
  private final Set<Long> firstLeaves;
  private final Set<String> seenNull = new HashSet<>();
  private int lastColumn;
  private Optional<PgFingerprint.Definition> definition;
  private @Nullable Bound bound;

  /** The table as the engine knows it now. */
  record Bound(Resource resource, ChangeWriter writer) {}

  CapturedTable(
      TableState state,
      TablePosition<WalPoint, PgFingerprint> position,
      Subscription run,
      LogCatalog catalog,
      ChangeLog log) {
    super(state, position.point(), run, log);
    this.catalog = catalog;
    PgFingerprint stored = position.fingerprint();
    oid = state.oid();
    firstLeaves = state.leaves().keySet();
    membership = stored.membership();
    columns = new LinkedHashMap<>(stored.columns());
    files = new LinkedHashMap<>(stored.files());
    lastColumn = stored.lastColumn();
    definition = stored.definition();
    definition.ifPresent(was -> requireKey(was.key(), key));
  }

  /** Whether its snapshot, or an earlier run, already has the transaction that commits here. */
  boolean has(long commit) {
    return commit < start.place();
  }

  @Override
  protected PgFingerprint fingerprint() {
    return new PgFingerprint(oid, membership, columns, lastColumn, files, definition);
  }

  /** Whether a relation held rows of it as this stream began. */
  boolean beganWith(long leaf) {
    return firstLeaves.contains(leaf);
  }

  Set<Long> leaves() {
    return files.keySet();
  }

  @Nullable Bound bound() {
    return bound;
  }

  void sawNullIn(String column) {
    seenNull.add(column);
  }

  /** Takes on the columns of one of its relations. */
  Bound bind(Layout layout) {
    boolean grows = layout.columns().stream().anyMatch(sent -> !columns.containsKey(sent.name()));
    Optional<LogCatalog.Described> now = catalog.describe(name, oid, grows);
    Map<String, Field> current = now.map(LogCatalog.Described::fields).orElse(Map.of());
    Predicate<String> notNull =
        column ->
            !seenNull.contains(column)
                // The catalog knows nothing of a table that has been dropped since.
                && (current.containsKey(column)
                    ? !current.get(column).isNullable()
                    : key.contains(column));
    Map<String, Field> sent = catalog.fields(name, layout, notNull);
    // In the catalog's order, so that all partitions agree.
    List<Field> fields = new ArrayList<>();
    current.keySet().stream().map(sent::remove).filter(Objects::nonNull).forEach(fields::add);
    new TreeMap<>(sent).values().forEach(fields::add);
    Bound next = take(fields, now.map(described -> described.state().columns()).orElse(Map.of()));
    if (layout.oid() != oid) {
      files.putIfAbsent(layout.oid(), 0L);
    }
    return next;
  }

  /** Takes on columns that were added with no change of a row after them. */
  void bind(LogCatalog.Described now) {
    take(List.copyOf(now.fields().values()), now.state().columns());
  }

  boolean lacksColumnsOf(TableState now) {
    return !columns.keySet().containsAll(now.columns().keySet());
  }

  /** Looks for DDL that has changed values, or hidden changes. It comes before {@link #compare}. */
  void redefine(TableState now, long publication) {
    PgFingerprint.Definition is = PgFingerprint.Definition.of(now, key, publication);
    PgFingerprint.Definition was = definition.orElse(is);
    if (was.publication() != publication) {
      throw stale(Publication.ALTERED);
    }
    was.spellings()
        .forEach(
            (id, hash) -> {
              if (!is.spellings().getOrDefault(id, hash).equals(hash)) {
                unknownValues("an enum or a row type in its columns was altered");
              }
            });
    // Together these two are a change of type, with any USING. VACUUM FULL and TRUNCATE bring only
    // a new file, and other DDL only new attributes.
    was.attributes()
        .forEach(
            (id, attributes) -> {
              TableState.Leaf leaf = now.leaves().get(id);
              if (leaf != null
                  && leaf.attributes() != attributes
                  && files.getOrDefault(id, 0L).intValue() != (int) leaf.file()) {
                unknownValues("it was rewritten for a change of its columns");
              }
            });
    definition = Optional.of(is);
  }

  /**
   * Looks for DDL that has changed rows, or their identity, without a word in the log.
   *
   * @param taken whether any table counts a relation as its own, and so gets its changes
   */
  void compare(TableState now, Predicate<Long> taken) {
    now.requireCapturable(subscription, List.of(now));
    requireKey(key, subscription.key(now));
    columns.forEach(
        (column, number) -> {
          if (!now.columns().getOrDefault(column, number).equals(number)) {
            unknownValues("another column has taken the name \"" + column + "\"");
          }
        });
    now.leaves()
        .forEach(
            (id, leaf) -> {
              if (leaf.attached() && !isSettled(id) && catalog.hasRows(leaf.sql())) {
                throw stale(leaf.sql() + " was attached with its rows");
              } else if (!files.containsKey(id) && taken.test(id)) {
                throw stale(leaf.sql() + " has come to it from another captured table");
              } else if (isSettled(id) && files.getOrDefault(id, 0L) >> 32 != leaf.file() >> 32) {
                throw stale(leaf.sql() + " may have changed while it was detached");
              }
            });
    if (!now.leaves().keySet().containsAll(files.keySet())) {
      subscription.warn(
          "A partition of %s was detached or dropped. Its rows stay until that table is reset."
              .formatted(name));
    }
    // While a new column waits, the old files tell whether the table was rewritten for it.
    boolean waits = lacksColumnsOf(now);
    lastColumn = waits ? lastColumn : Math.max(lastColumn, now.lastColumn());
    now.files().forEach((id, file) -> files.merge(id, file, (old, newer) -> waits ? old : newer));
  }

  /** Forgets the partitions that were gone at a point which the stream has now passed. */
  void keepOnly(TableState then, Set<Long> knownThen) {
    files.keySet().removeIf(id -> knownThen.contains(id) && !then.leaves().containsKey(id));
  }

  /** Whether a partition's rows are accounted for, as those of one met only in the log are not. */
  private boolean isSettled(long leaf) {
    return files.getOrDefault(leaf, 0L) != 0;
  }

  private Bound take(List<Field> fields, Map<String, Integer> numbers) {
    Resource resource = resource(fields);
    if (bound != null && bound.resource().equals(resource)) {
      return bound;
    }
    Map<String, Optional<Object>> added = new LinkedHashMap<>();
    int last = lastColumn;
    for (Field field : fields) {
      if (!columns.containsKey(field.getName())) {
        int number = numbers.getOrDefault(field.getName(), 0);
        if (number > 0 && !subscription.history()) {
          added.put(field.getName(), earlierValue(field, number));
        }
        // One that is gone by now may only have been renamed, so no later name counts as new.
        last = number == 0 ? Integer.MAX_VALUE : Math.max(last, number);
        columns.put(field.getName(), number);
      }
    }
    lastColumn = last;
    columns.keySet().removeIf(column -> resource.indexOf(column) < 0);
    bound = new Bound(resource, log.table(resource, added));
    return bound;
  }

  private Optional<Object> earlierValue(Field field, int number) {
    String column = "column \"" + field.getName() + "\"";
    if (number <= lastColumn) {
      throw stale(column + " has values from before it was logged under that name");
    }
    Set<Optional<String>> values = new HashSet<>();
    for (LogCatalog.Earlier leaf : catalog.earlier(files.keySet(), field.getName())) {
      if (leaf.text().isEmpty()
          && files.getOrDefault(leaf.leaf(), 0L).intValue() != (int) leaf.file()) {
        throw stale("it was rewritten with the new " + column);
      }
      values.add(leaf.text());
    }
    if (values.size() > 1) {
      throw stale("its partitions differ in the new " + column);
    }
    return values.stream()
        .flatMap(Optional::stream)
        .findAny()
        .map(t -> TextDecoder.value(field, t));
  }
}
