package dev.outfall.mysql.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.jdbc.sink.KeyRefusals;
import dev.outfall.mysql.catalog.StoredTable;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Field;

/** A resource, its policy, and the table that takes its rows, with their columns paired. */
final class Target {
  /**
   * A field that is written.
   *
   * @param decides whether a delete needs its value
   */
  record Pair(int field, StoredTable.Attribute column, CellWriter writer, boolean decides) {
    String sql() {
      return column.sql();
    }
  }

  final Resource resource;
  final WritePolicy policy;
  final StoredTable table;

  /** Whether the table still has its staging name, so that nobody else sees it. */
  final boolean staged;

  /**
   * Whether no key has come twice to a new table, so that keyed rows are first tried as an append.
   */
  final AtomicBoolean seemsFresh;

  final List<Pair> pairs = new ArrayList<>();
  final List<Pair> key;
  final Optional<Pair> version;

  /** Makes the writer for a field and its column. */
  @FunctionalInterface
  interface Writers {
    CellWriter of(Field field, StoredTable.Attribute column);
  }

  Target(
      Resource resource, WritePolicy policy, StoredTable table, boolean staged, Writers writers) {
    this.resource = resource;
    this.policy = policy;
    this.table = table;
    this.staged = staged;
    seemsFresh = new AtomicBoolean(staged);
    List<String> keyNames = policy.mode().needsKey() ? policy.key() : List.of();
    Set<String> deciding = new HashSet<>(keyNames);
    policy.versionColumn().ifPresent(deciding::add);
    Resource written = policy.mode() == WriteMode.DELETE ? resource.withOnly(deciding) : resource;
    List<String> names =
        ColumnMatch.toExisting(
            written, table.columns().stream().map(StoredTable.Attribute::name).toList());
    for (int i = 0; i < names.size(); i++) {
      Field field = written.fields().get(i);
      StoredTable.Attribute column = table.column(names.get(i)).orElseThrow();
      if (!column.generated()) {
        pairs.add(
            new Pair(
                resource.indexOf(field.getName()),
                column,
                writers.of(field, column),
                keyNames.isEmpty() || deciding.contains(field.getName())));
      }
    }
    key = keyNames.stream().map(this::pair).toList();
    version = policy.versionColumn().filter(unused -> !key.isEmpty()).map(this::pair);
  }

  /** Refuses a table to which no row could be written, or in which a key could be doubled. */
  Target checked() {
    if (policy.mode() == WriteMode.DELETE) {
      return this;
    }
    Set<String> columns = key.stream().map(pair -> pair.column.name()).collect(Collectors.toSet());
    if (!key.isEmpty() && !table.indexes().contains(columns)) {
      throw KeyRefusals.noUniqueIndex(
          policy.mode(),
          "ALTER TABLE %s ADD UNIQUE (%s)"
              .formatted(
                  StoredTable.backticked(table.name()),
                  key.stream()
                      .map(pair -> StoredTable.backticked(pair.column.name()))
                      .collect(joining(", "))));
    }
    for (StoredTable.Attribute column : table.columns()) {
      boolean fillsItself =
          column.nullable() || column.hasDefault() || column.generated() || column.counts();
      if (!fillsItself && !table.hasTriggers() && !writes(column.name())) {
        throw new OutfallException(
                ErrorCode.CONFLICT,
                "the source lacks column \""
                    + column.name()
                    + "\", which is NOT NULL and has no default")
            .hint("Give it a default, or let it take NULL.");
      }
    }
    return this;
  }

  boolean writes(String column) {
    return pairs.stream().anyMatch(pair -> pair.column.name().equalsIgnoreCase(column));
  }

  /** Returns the assignments, each after a comma, that keep other columns from being stamped. */
  String sparingOthers() {
    return table.columns().stream()
        .filter(StoredTable.Attribute::stampsUpdates)
        .map(column -> ", t." + column.sql() + " = t." + column.sql())
        .collect(joining());
  }

  private Pair pair(String field) {
    return pairs.stream()
        .filter(pair -> pair.field == resource.indexOf(field))
        .findFirst()
        .orElseThrow(() -> KeyRefusals.generated(field));
  }
}
