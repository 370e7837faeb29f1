package dev.outfall.jdbc.write;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.jdbc.sink.KeyRefusals;
import dev.outfall.jdbc.sink.SinkColumn;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A resource, its policy, and the table that takes its rows, with their columns paired.
 *
 * @param pairs those that are written: for a delete, only what picks a row
 * @param key empty unless the mode needs one
 */
public record Target<C extends SinkColumn, T extends WritableTable<C>>(
    Resource resource,
    WritePolicy policy,
    T table,
    List<Pair<C>> pairs,
    List<Pair<C>> key,
    Optional<Pair<C>> version) {
  /**
   * A field, its place in the batches, and its column.
   *
   * @param decides whether a delete needs its value
   */
  public record Pair<C extends SinkColumn>(int index, Field field, C column, boolean decides) {
    public String sql() {
      return column.sql();
    }
  }

  public static <C extends SinkColumn, T extends WritableTable<C>> Target<C, T> of(
      Resource resource, WritePolicy policy, T table) {
    List<String> key = policy.mode().needsKey() ? policy.key() : List.of();
    Set<String> deciding = new HashSet<>(key);
    policy.versionColumn().ifPresent(deciding::add);
    Resource written = policy.mode() == WriteMode.DELETE ? resource.withOnly(deciding) : resource;
    Map<String, C> columns = new LinkedHashMap<>();
    table.columns().forEach(column -> columns.put(column.name(), column));
    List<String> names = ColumnMatch.toExisting(written, List.copyOf(columns.keySet()));
    Map<String, Pair<C>> pairs = new LinkedHashMap<>();
    for (int i = 0; i < names.size(); i++) {
      Field field = written.fields().get(i);
      String name = field.getName();
      C column = requireNonNull(columns.get(names.get(i)));
      if (!column.generated()) {
        boolean decides = key.isEmpty() || deciding.contains(name);
        pairs.put(name, new Pair<>(resource.indexOf(name), field, column, decides));
      }
    }
    Function<String, Pair<C>> pair =
        name -> Optional.ofNullable(pairs.get(name)).orElseThrow(() -> KeyRefusals.generated(name));
    return new Target<>(
        resource,
        policy,
        table,
        List.copyOf(pairs.values()),
        key.stream().map(pair).toList(),
        policy.versionColumn().filter(unused -> !key.isEmpty()).map(pair));
  }

  /** Refuses a table to which no row could be written, or in which a key could be doubled. */
  public Target<C, T> checked() {
    if (pairs.isEmpty()) {
      throw new OutfallException(ErrorCode.CONFLICT, "it has no column that can be written");
    } else if (!key.isEmpty() && !table.uniqueKeys().contains(Set.copyOf(names(key)))) {
      throw KeyRefusals.noUniqueIndex(policy.mode(), names(key), table.makingUnique(names(key)));
    }
    Set<String> written = Set.copyOf(names(pairs));
    for (C column : table.columns()) {
      if (policy.mode() != WriteMode.DELETE
          && !written.contains(column.name())
          && table.needsValue(column)) {
        throw KeyRefusals.noValueFor(column.name());
      }
    }
    return this;
  }

  /** Whether the rows bring a value for each of some columns. */
  public boolean writes(Collection<String> columns) {
    return columns.stream()
        .allMatch(name -> pairs.stream().anyMatch(p -> p.column.name().equalsIgnoreCase(name)));
  }

  /** Returns the written columns as SQL, each after a prefix such as {@code s.}. */
  public String columns(String prefix) {
    return Sql.list(prefix, names(pairs));
  }

  public static <C extends SinkColumn> List<String> names(List<Pair<C>> some) {
    return some.stream().map(pair -> pair.column.name()).toList();
  }
}
