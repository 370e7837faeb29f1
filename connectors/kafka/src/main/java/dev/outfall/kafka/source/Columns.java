package dev.outfall.kafka.source;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.formats.text.Row;
import dev.outfall.kafka.decode.Document;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** The columns of a topic, which grow with its records. */
final class Columns {
  private final Map<String, Field> declared;
  private final boolean changes;
  private final boolean envelopes;
  private final Map<String, Slot> fields = new LinkedHashMap<>();
  private final Map<String, Slot> beside = new LinkedHashMap<>();
  // The schemas that have been taken in. Equal ones are nearly always the same object.
  private final Set<Field> schemas = Collections.newSetFromMap(new IdentityHashMap<>());
  private final RepeatedFields inKey = new RepeatedFields();
  private final RepeatedFields inHeaders = new RepeatedFields();
  private List<Slot> settled = List.of();
  private boolean unsettled;

  Columns(Options options, List<Field> stored, boolean changes) {
    this.changes = changes;
    envelopes = options.get(KafkaSourceFactory.FORMAT).equals("debezium");
    declared = options.find(KafkaSourceFactory.TYPES).orElse(Map.of());
    options.find(KafkaSourceFactory.METADATA).orElse(List.of()).forEach(this::add);
    stored.forEach(field -> fields.put(field.getName(), slot(field.getName(), field)));
    settle(false);
  }

  void add(Metadata metadata) {
    Field field =
        declared.getOrDefault(metadata.column, metadata.type.field(metadata.column, true));
    beside.putIfAbsent(metadata.column, new Slot(metadata.column, field, true, metadata));
    unsettled = true;
  }

  /** Has a column take its values as they are written. */
  void keepAsText(String name) {
    fields.computeIfPresent(
        name, (unused, old) -> new Slot(name, ColumnType.TEXT.field(name, true), true, null));
    settle(false);
  }

  /** Takes the columns that the user has named, for a topic that shows none. */
  void seeDeclared() {
    declared.keySet().stream().filter(name -> !beside.containsKey(name)).forEach(this::find);
  }

  void see(Field schema) {
    if (schemas.add(schema)) {
      schema.getChildren().forEach(field -> find(field.getName()).see(field, changes));
      unsettled = true;
    }
  }

  /** Takes a row or a key. */
  void see(Document row) {
    if (row.type() != null && row.isObject()) {
      see(row.type());
      return;
    }
    row.members()
        .forEach(
            (name, value) -> {
              Slot slot = find(String.valueOf(name));
              unsettled |= value != null && slot.see(value);
            });
  }

  /** Takes a record, and whether it is of the first look at a topic. */
  void seeRepeats(Change change, boolean first) {
    // After the first look, a plain key may become the table's key.
    if (beside.containsKey(Metadata.KEY.column) || (first && changes && !change.key.isObject())) {
      unsettled |= inKey.see(change.row(), change.key.value(), first);
    }
    if (beside.containsKey(Metadata.HEADERS.column)) {
      unsettled |= inHeaders.see(change.row(), Metadata.HEADERS.of(change, ColumnType.JSON), first);
    }
  }

  /** Whether a record has shown something since the last {@link #settle}. */
  boolean isUnsettled() {
    return unsettled;
  }

  /**
   * Settles the columns at a change. If that adds one, those which it lacks go, so that the engine
   * notices a masked column that was renamed. Plain JSON may leave out a NULL, and drops none.
   */
  void settleAt(Change change, boolean first) {
    List<Slot> before = settled;
    settle(first);
    Document row = change.row();
    if (row.isObject()
        && (envelopes || row.type() != null)
        && !before.containsAll(settled)
        && fields
            .keySet()
            .removeIf(
                name ->
                    !row.members().containsKey(name) && !change.key.members().containsKey(name))) {
      schemas.clear();
      settle(false);
    }
  }

  /** At first a column without values is text. Later it waits for one, which shows its type. */
  void settle(boolean first) {
    fields.values().forEach(slot -> slot.settle(first, changes));
    settled =
        Stream.concat(fields.values().stream(), beside.values().stream())
            .filter(slot -> slot.field() != null)
            .toList();
    unsettled = false;
  }

  List<Slot> slots() {
    return settled;
  }

  /** Returns the fields that the records have, for the checkpoint. */
  List<Field> stored() {
    return settled.stream()
        .filter(slot -> slot.metadata == null)
        .map(slot -> requireNonNull(slot.field()))
        .toList();
  }

  Resource resource(TableName name, List<String> key) {
    return new Resource(name, settled.stream().map(this::noted).toList(), key);
  }

  private Field noted(Slot slot) {
    Field field = requireNonNull(slot.field());
    return slot.metadata == Metadata.KEY
        ? inKey.notedOn(field)
        : slot.metadata == Metadata.HEADERS ? inHeaders.notedOn(field) : field;
  }

  private Slot find(String name) {
    Slot slot = fields.get(name);
    if (slot == null) {
      if (fields.size() >= Row.MAX_CELLS) {
        throw new OutfallException(
            ErrorCode.BAD_INPUT, "its records go over the limit of " + Row.MAX_CELLS + " columns");
      }
      slot = slot(name, null);
      fields.put(name, slot);
      unsettled = true;
    }
    return slot;
  }

  private Slot slot(String name, @Nullable Field known) {
    if (beside.containsKey(name)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "its records have a field \"" + name + "\" of their own")
          .hint("Leave that out of the option metadata.");
    }
    return new Slot(name, declared.getOrDefault(name, known), declared.containsKey(name), null);
  }
}
