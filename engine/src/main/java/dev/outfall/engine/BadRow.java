package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.Operation;
import dev.outfall.api.internal.PlainJson;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A row that was given up on.
 *
 * @param destination null if the row could not be routed
 * @param row by column, as {@link Column#value} has them; null for input that could not be parsed
 * @param atSource whether no destination got it, as against one that rejected it
 */
record BadRow(
    String table,
    @Nullable String destination,
    Operation operation,
    List<String> key,
    @Nullable String position,
    String error,
    @Nullable Map<String, @Nullable Object> row,
    @Nullable String raw,
    boolean atSource) {

  static BadRow of(Route route, Batch batch, int index, String reason) {
    Map<String, @Nullable Object> row = valuesOf(batch, index);

    return new BadRow(
        route.name().toString(),
        destinationOf(route),
        batch.operation(index),
        route.to.key(),
        positionOf(batch, index),
        reason,
        row,
        null,
        false);
  }

  static BadRow ofValues(
      Route route,
      Operation operation,
      @Nullable String position,
      List<? extends @Nullable Object> values,
      String reason) {
    Map<String, @Nullable Object> row = new LinkedHashMap<>();
    for (int i = 0; i < Math.min(values.size(), route.to.fields().size()); i++) {
      row.put(route.to.fields().get(i).getName(), values.get(i));
    }
    return new BadRow(
        route.name().toString(),
        destinationOf(route),
        operation,
        route.to.key(),
        position,
        reason,
        row,
        null,
        true);
  }

  static BadRow ofRaw(Route route, Operation operation, String raw, String reason) {
    return new BadRow(
        route.name().toString(),
        destinationOf(route),
        operation,
        List.of(),
        null,
        reason,
        null,
        raw,
        true);
  }

  static Map<String, @Nullable Object> valuesOf(Batch batch, int index) {
    Map<String, @Nullable Object> row = new LinkedHashMap<>();
    batch.columns().forEach(column -> row.put(column.name(), column.value(index)));
    return row;
  }

  static @Nullable String positionOf(Batch batch, int index) {
    return batch
        .changes()
        .flatMap(Changes::positions)
        .filter(all -> !all.isNull(index))
        .map(all -> History.shown(all.getBytes(index)))
        .orElse(null);
  }

  /** Returns some columns of a row. */
  static Map<String, @Nullable Object> pick(
      Map<String, ? extends @Nullable Object> row, Collection<String> columns) {
    Map<String, @Nullable Object> some = new LinkedHashMap<>();
    columns.forEach(name -> some.put(name, row.get(name)));
    return some;
  }

  /**
   * Digests values by their text, so that a number is the same whatever type was inferred for it.
   */
  static String digest(Map<String, ? extends @Nullable Object> values) {
    Map<String, @Nullable Object> texts = new TreeMap<>();
    values.forEach(
        (name, value) -> texts.put(name, value == null ? null : PlainJson.canonical(value)));
    return Identity.digest(PlainJson.of(texts)).substring(0, 32);
  }

  private static @Nullable String destinationOf(Route route) {
    return route.isRouted() ? null : route.to.name().toString();
  }
}
