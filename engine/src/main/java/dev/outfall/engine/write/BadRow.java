package dev.outfall.engine.write;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.Operation;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.transform.ChangeHistory;
import dev.outfall.engine.value.Digest;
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
public record BadRow(
    String table,
    @Nullable String destination,
    Operation operation,
    List<String> key,
    @Nullable String position,
    String error,
    @Nullable Map<String, @Nullable Object> row,
    @Nullable String raw,
    boolean atSource) {

  static BadRow of(TableWrite write, Batch batch, int index, String reason) {
    String position = ChangeHistory.positionOf(batch, index);
    return of(write, batch.operation(index), position, reason, valuesOf(batch, index), null, false);
  }

  public static Map<String, @Nullable Object> valuesOf(Batch batch, int index) {
    Map<String, @Nullable Object> row = new LinkedHashMap<>();
    batch.columns().forEach(column -> row.put(column.name(), column.value(index)));
    return row;
  }

  /** Returns some columns of a row. */
  public static Map<String, @Nullable Object> pick(
      Map<String, ? extends @Nullable Object> row, Collection<String> columns) {
    Map<String, @Nullable Object> some = new LinkedHashMap<>();
    columns.forEach(name -> some.put(name, row.get(name)));
    return some;
  }

  /**
   * Digests values by their text, so that a number is the same whatever type was inferred for it.
   */
  public static String digest(Map<String, ? extends @Nullable Object> values) {
    Map<String, @Nullable Object> texts = new TreeMap<>();
    values.forEach(
        (name, value) -> texts.put(name, value == null ? null : PlainJson.canonical(value)));
    return Digest.sha256(PlainJson.of(texts)).substring(0, 32);
  }

  static BadRow of(
      TableWrite write,
      Operation operation,
      @Nullable String position,
      String reason,
      @Nullable Map<String, @Nullable Object> row,
      @Nullable String raw,
      boolean atSource) {
    String table = write.name().toString();
    String destination = write.isRouted() ? null : write.to.name().toString();
    List<String> key = row == null ? List.of() : write.to.key();
    return new BadRow(table, destination, operation, key, position, reason, row, raw, atSource);
  }
}
