package dev.outfall.kafka.source;

import dev.outfall.api.Changes;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.kafka.decode.Document;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes rows of a topic's changes, in the shape that its table has now.
 *
 * @param recordKey the columns of the records' own key
 */
record ChangeRows(
    Resource resource,
    List<String> recordKey,
    Capture.Needs needs,
    boolean history,
    Columns columns,
    NewColumns newColumns,
    Placeholder placeholder) {
  /** A tombstone has only the record's key, and would miss a row that is stored under another. */
  void checkKey(Change change) {
    for (String column : resource.key()) {
      Object own = change.after.members().get(column);
      Object key =
          change.key.isObject()
              ? change.key.members().get(column)
              : resource.key().size() == 1 ? change.key.value() : null;
      if (key == null
          && !history
          && change.operation == Operation.DELETE
          && !recordKey.contains(column)
          && !column.equals(Metadata.TOPIC.column)) {
        throw Document.fault(
                "is a tombstone whose key lacks \"" + column + "\", so it finds no row")
            .hint("Leave that column out of --key, or set the option tombstones=skip.");
      } else if (own != null && key != null && !PlainJson.plain(own).equals(PlainJson.plain(key))) {
        throw Document.fault(
                "has another value of \""
                    + column
                    + "\" in its key, so a tombstone would not delete its row")
            .hint(
                needs.key().isEmpty()
                    ? "If the topic has no deletes, set the option tombstones=skip."
                    : "Leave out --key. If the topic has no deletes, set the option tombstones=skip.");
      }
    }
  }

  /** Refuses a placeholder whose value neither the record nor the destination has. */
  void checkUnsent(Change change, boolean continuesDelete) {
    boolean keeps =
        !needs.wholeValues()
            && (change.operation == Operation.UPDATE || continuesDelete || history);
    if (!keeps) {
      change
          .after
          .members()
          .forEach(
              (column, value) -> {
                if (placeholder.is(value)
                    && earlier(change, column) == null
                    && !needs.unused().contains(String.valueOf(column))) {
                  throw Document.fault(
                          "column \""
                              + column
                              + "\" was not sent, and this pipeline cannot keep its earlier value")
                      .hint(
                          "Have the database log whole rows, as with REPLICA IDENTITY FULL. --dead-letter, --where and some destinations need them.");
                }
              });
    }
  }

  boolean movesRow(Change change) {
    return change.before.isObject()
        && (resource.key().isEmpty()
            || Stream.concat(resource.key().stream(), needs.routing().stream())
                .anyMatch(
                    column ->
                        !Objects.deepEquals(
                            change.before.members().get(column),
                            change.after.members().get(column))));
  }

  private @Nullable Object earlier(Change change, Object column) {
    Object value = change.before.members().get(column);
    return placeholder.is(value) ? null : value;
  }

  void write(
      ChangeWriter writer,
      Change change,
      Operation operation,
      long place,
      int ordinal,
      Changes.@Nullable OldRow old) {
    writer.begin(operation, place, ordinal, change.time);
    if (old != null && writer.takesOldRows()) {
      writer.mark(old);
    }
    boolean deletes = operation == Operation.DELETE;
    boolean keyOnly = deletes && !resource.key().isEmpty() && !history && !writer.takesOldRows();
    Document row = deletes ? change.before : change.after;
    // A condition takes NULL for unknown, but would drop a delete for a value that is made up.
    boolean unsure = deletes && !needs.former().isEmpty() && !hasOldValues(change);
    List<Slot> slots = columns.slots();
    for (int i = 0; i < slots.size(); i++) {
      Slot slot = slots.get(i);
      ColumnBuilder column = writer.column(i);
      Object value = null;
      boolean typed = row.type() != null;
      if (operation == Operation.TRUNCATE
          || ((keyOnly || (unsure && needs.former().contains(slot.name)))
              && !resource.key().contains(slot.name)
              && !needs.routing().contains(slot.name))) {
        column.putNull();
        continue;
      } else if (slot.metadata != null) {
        value = slot.metadata.of(change, column.type());
        typed = true;
      } else if ((value = row.members().get(slot.name)) == null
          || (deletes && old == null && recordKey.contains(slot.name))) {
        // A key that is no object is the value of the one column of --key.
        value =
            change.key.isObject()
                ? change.key.members().get(slot.name)
                : deletes && resource.key().equals(List.of(slot.name)) ? change.key.value() : null;
        typed = change.key.type() != null;
        NewColumns.Fill fill = value == null ? newColumns.of(slot.name, change) : null;
        // A record from before the column was added may come again, or late from another partition.
        if (fill != null && row.isObject() && !row.members().containsKey(slot.name)) {
          value = fill.value();
          typed = fill.typed();
          slot = fill.in(slot);
        }
      }
      // Debezium's envelopes may have been unwrapped, so any format can hold one.
      if (slot.metadata == null && placeholder.is(value)) {
        value = earlier(change, slot.name);
        if (value == null && !deletes && !needs.unused().contains(slot.name)) {
          writer.unsent(i);
          continue;
        }
      }
      // A delete that carries only its key has empty text in a column that may not be NULL.
      boolean madeUp =
          deletes
              && (column.type() == ColumnType.UUID || column.type() == ColumnType.JSON)
              && typed
              && String.valueOf(value).isEmpty();
      try {
        slot.put(column, madeUp ? null : value, typed);
      } catch (OutfallException e) {
        writer.reject(i, PlainJson.plain(value), change.named(e).about(resource.name()));
      }
    }
    if (operation == Operation.UPDATE && !needs.former().isEmpty() && hasOldValues(change)) {
      putFormer(change, writer);
    }
    writer.end();
  }

  /**
   * Whether the old row shows that the log had more than its key. If it had not, Debezium fills the
   * other columns with zeros or with their defaults, which only a schema names.
   */
  private boolean hasOldValues(Change change) {
    Map<?, ?> old = change.before.members();
    return recordKey.isEmpty()
        ? change.before.isObject()
        : old.keySet().stream()
            .map(String::valueOf)
            .filter(column -> !recordKey.contains(column))
            .anyMatch(column -> isReal(change, column));
  }

  private boolean isReal(Change change, String column) {
    Object value = earlier(change, column);
    return value != null
        && !NewColumns.isStandIn(value)
        && change
            .before
            .declaration(column)
            .map(
                own ->
                    !own.hasDefault()
                        || (own.byDefault() != null && !Objects.deepEquals(own.byDefault(), value)))
            .orElse(change.ofWholeRows);
  }

  private void putFormer(Change change, ChangeWriter writer) {
    try {
      for (String column : needs.former()) {
        int index = resource.indexOf(column);
        Object value = change.before.members().get(column);
        if (index >= 0 && value != null && !placeholder.is(value)) {
          writer
              .former(index)
              .ifPresent(
                  builder ->
                      columns.slots().get(index).put(builder, value, change.before.type() != null));
        }
      }
    } catch (OutfallException e) {
      // This update may be the one that mends a bad value.
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      }
    }
  }
}
