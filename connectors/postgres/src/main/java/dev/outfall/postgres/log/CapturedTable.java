package dev.outfall.postgres.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.jdbc.log.FollowedTable;
import dev.outfall.jdbc.log.Subscription;
import dev.outfall.jdbc.log.TablePosition;
import dev.outfall.postgres.catalog.TypeDefinition;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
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

  private final long membership;
  private final LogCatalog catalog;
  private final DroppedPartitions dropped;
  private final Map<String, Integer> columns;
  private final Map<Long, Long> files;
  private final Set<Long> firstLeaves;
  private final Set<String> seenNull = new HashSet<>();
  private int lastColumn;
  private Optional<PgFingerprint.Definition> definition;
  private @Nullable Bound bound;
  // That of its latest changes, unless it has taken the catalog's columns since.
  private @Nullable Layout latest;

  /** The table as the engine knows it now. */
  record Bound(Resource resource, ChangeWriter writer) {}

  CapturedTable(
      TableState state,
      TablePosition<WalPoint, PgFingerprint> position,
      Subscription run,
      LogCatalog catalog,
      DroppedPartitions dropped,
      ChangeLog log) {
    super(
        state,
        position.point(),
        position
            .fingerprint()
            .definition()
            .map(PgFingerprint.Definition::key)
            .orElseGet(() -> run.key(state)),
        run,
        log);
    this.dropped = dropped;
    this.catalog = catalog;
    PgFingerprint stored = position.fingerprint();
    oid = state.oid();
    firstLeaves = state.leaves().keySet();
    membership = stored.membership();
    columns = new LinkedHashMap<>(stored.columns());
    files = new LinkedHashMap<>(stored.files());
    lastColumn = stored.lastColumn();
    definition = stored.definition();
  }

  /** Whether its snapshot, or an earlier run, already has the transaction that commits here. */
  boolean has(long commit) {
    return commit < start.place();
  }

  @Override
  protected PgFingerprint fingerprint() {
    return new PgFingerprint(
        oid, membership, columns, lastColumn, files, definition.map(own -> own.withKey(key())));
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
    latest = layout;
    boolean grows = layout.columns().stream().anyMatch(sent -> !columns.containsKey(sent.name()));
    Optional<LogCatalog.Described> now = catalog.describe(name, oid, grows);
    Map<String, Field> current = now.map(LogCatalog.Described::fields).orElse(Map.of());
    Predicate<String> notNull =
        column ->
            !seenNull.contains(column)
                // The catalog knows nothing of a table that has been dropped since.
                && (current.containsKey(column)
                    ? !current.get(column).isNullable()
                    : key().contains(column));
    Map<String, Field> sent = catalog.fields(name, layout, notNull);
    now.ifPresent(
        table ->
            table.state().unlogged().forEach(column -> sent.computeIfAbsent(column, current::get)));
    // In the catalog's order, so that all partitions agree.
    List<Field> fields = new ArrayList<>();
    current.keySet().stream().map(sent::remove).filter(Objects::nonNull).forEach(fields::add);
    new TreeMap<>(sent).values().forEach(fields::add);
    Bound next = take(fields, now.map(LogCatalog.Described::state));
    if (layout.oid() != oid) {
      files.putIfAbsent(layout.oid(), 0L);
    }
    return next;
  }

  /** Takes on columns that were added with no change of a row after them. */
  void bind(LogCatalog.Described now) {
    latest = null;
    take(List.copyOf(now.fields().values()), Optional.of(now.state()));
  }

  boolean hasWrittenOwnTypes() {
    return latest != null
        && bound != null
        && bound.resource().fields().stream()
            .anyMatch(field -> !TypeDefinition.of(field).isEmpty());
  }

  void describeTypesAgain() {
    bind(requireNonNull(latest));
  }

  boolean lacksColumnsOf(TableState now) {
    return !columns.keySet().containsAll(now.columns().keySet());
  }

  /**
   * Looks for DDL that has changed rows, or their identity, without a word in the log.
   *
   * @param member its number among the {@link Publication#memberships}
   * @param publication and among the {@link Publication#versions}
   * @param taken whether any table counts a relation as its own, and so gets its changes
   */
  void compare(TableState now, long member, long publication, Predicate<Long> taken) {
    now.requireCapturable(subscription, List.of(now));
    PgFingerprint.Definition was =
        definition.orElseGet(
            () ->
                PgFingerprint.Definition.of(
                    now, key(), publication, PgFingerprint.Archive.POSSIBLE));
    try {
      if (member != membership || publication != was.publication()) {
        throw stale(member != membership ? Publication.LEFT : Publication.ALTERED);
      }
      PgFingerprint.Archive archive =
          now.leaves().keySet().containsAll(files.keySet())
              ? was.archive()
              : dropped.keep(this, was.archive());
      compareColumns(now, was);
      now.leaves().forEach((id, leaf) -> compareLeaf(id, leaf, was, taken));
      definition =
          Optional.of(
              PgFingerprint.Definition.of(now, key(), publication, archive).orGuardsOf(was));
    } catch (OutfallException e) {
      // For the fresh copy.
      renames(now.columns().keySet(), now.columns()).forEach(this::rename);
      throw e;
    }
    // While a new column waits, the old files tell whether the table was rewritten for it.
    boolean waits = lacksColumnsOf(now);
    lastColumn = waits ? lastColumn : Math.max(lastColumn, now.lastColumn());
    now.leaves()
        .forEach((id, leaf) -> files.merge(id, leaf.file(), (old, newer) -> waits ? old : newer));
  }

  private void compareColumns(TableState now, PgFingerprint.Definition was) {
    requireKey(now);
    // Of two rows that shared the key meanwhile, the delete of one would remove both.
    if (!was.guards().isEmpty() && Collections.disjoint(was.guards(), now.uniques().keySet())) {
      unknownValues("the index that kept its key unique was dropped");
    }
    columns.forEach(
        (column, number) -> {
          if (!now.columns().getOrDefault(column, number).equals(number)) {
            unknownValues("another column has taken the name \"" + column + "\"");
          }
        });
    was.spellings()
        .forEach(
            (id, hash) -> {
              if (!now.spellings().getOrDefault(id, hash).equals(hash)) {
                unknownValues("an enum or a row type in its columns was altered");
              }
            });
  }

  private void compareLeaf(
      long id, TableState.Leaf leaf, PgFingerprint.Definition was, Predicate<Long> taken) {
    long file = files.getOrDefault(id, 0L);
    if (leaf.attached() && !isSettled(id) && catalog.hasRows(leaf)) {
      throw stale(leaf.sql() + " was attached with its rows");
    } else if (!files.containsKey(id) && taken.test(id)) {
      throw stale(leaf.sql() + " has come to it from another captured table");
    } else if (isSettled(id) && file >> 32 != leaf.file() >> 32) {
      throw stale(leaf.sql() + " may have changed while it was detached");
    }
    // A relation's first file has its own number.
    boolean rewritten =
        isSettled(id)
            ? (int) file != (int) leaf.file()
            : !leaf.attached() && (int) id != (int) leaf.file();
    // Only a table that a publication lists by name cannot be set UNLOGGED.
    boolean mayHide = id != oid || membership == 0;
    boolean altered = was.attributes().getOrDefault(id, leaf.attributes()) != leaf.attributes();
    if (!rewritten
        || !(altered || mayHide)
        || (leaf.toast() != 0 && leaf.toast() == was.toasts().getOrDefault(id, 0L))
        || catalog.hasRowFromBefore(leaf, was.horizon())) {
      return;
    }
    String reason =
        leaf.sql() + (altered ? " was rewritten" : " was rewritten, and may have been unlogged");
    if (!altered && catalog.hasRewrittenRow(leaf, id)) {
      throw stale(reason);
    }
    unknownValues(reason);
  }

  /** Forgets the partitions that were gone at a point which the stream has now passed. */
  void keepOnly(TableState then, Set<Long> knownThen) {
    files.keySet().removeIf(id -> knownThen.contains(id) && !then.leaves().containsKey(id));
  }

  /** Whether a partition's rows are accounted for, as those of one met only in the log are not. */
  private boolean isSettled(long leaf) {
    return files.getOrDefault(leaf, 0L) != 0;
  }

  /** Finds, by their numbers, the columns that have other names among these. */
  private Map<String, String> renames(Collection<String> names, Map<String, Integer> numbers) {
    Map<String, String> renames = new LinkedHashMap<>();
    // Names that have come and gone since could have stood for any column.
    if (numbers.keySet().containsAll(names)) {
      Map<Integer, String> lost = new HashMap<>();
      columns.forEach((column, number) -> lost.put(number, column));
      lost.values().removeAll(Set.copyOf(names));
      for (String column : names) {
        String before = lost.get(numbers.get(column));
        if (before != null && !columns.containsKey(column)) {
          renames.put(before, column);
        }
      }
    }
    return renames;
  }

  private Bound take(List<Field> fields, Optional<TableState> now) {
    Map<String, Integer> numbers = now.map(TableState::columns).orElse(Map.of());
    Set<String> unused = now.map(table -> subscription.needs(table).unused()).orElse(Set.of());
    renames(fields.stream().map(Field::getName).toList(), numbers)
        .forEach(
            (from, to) -> {
              columns.put(to, requireNonNull(columns.remove(from)));
              rename(from, to);
              now.ifPresent(this::requireKey);
            });
    Resource resource = resource(fields);
    if (bound != null && bound.resource().equals(resource)) {
      return bound;
    }
    Map<String, Optional<Object>> added = new LinkedHashMap<>();
    int last = lastColumn;
    for (Field field : fields) {
      if (!columns.containsKey(field.getName())) {
        int number = numbers.getOrDefault(field.getName(), 0);
        if (number > 0 && !subscription.history() && !unused.contains(field.getName())) {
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
    for (LogCatalog.Earlier leaf : catalog.earlier(files.keySet(), oid, number)) {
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
