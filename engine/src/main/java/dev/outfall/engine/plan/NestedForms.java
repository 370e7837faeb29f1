package dev.outfall.engine.plan;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Widening;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.ExistingColumns;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.value.Fields;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Decides in which form a sink gets a list, a struct, a map or an array. */
public final class NestedForms {
  private NestedForms() {}

  /** Notes on each such column whether its earlier rows were written as text or JSON. */
  static Resource after(Resource written, Resource now) {
    List<Field> fields = new ArrayList<>(now.fields());
    fields.replaceAll(
        field -> {
          int place = written.indexOf(field.getName());
          Field was = place < 0 ? field : written.fields().get(place);
          boolean flat =
              Fields.KEPT_FLAT.of(was).isPresent() || (!Nesting.hasShape(was) && isTextual(was));
          return flat && Nesting.hasShape(field) ? Fields.KEPT_FLAT.on(field, "true") : field;
        });
    return new Resource(now.name(), fields, now.key());
  }

  /**
   * Returns a table's columns, or text for the arrays of a new one whose sink may report JSON as
   * text. Later runs would go by that report, and write another form than the first.
   */
  public static List<Field> orAssumed(Sink sink, TableWrite write, List<Field> existing) {
    Capabilities can = sink.capabilities();
    boolean unsure =
        sink instanceof TableLookup
            && !(sink instanceof ExistingColumns)
            && !can.has(Feature.NESTED_TYPES)
            && !can.has(Feature.REDEFINES)
            && !can.modes().equals(Set.of(WriteMode.REPLACE));
    return !existing.isEmpty() || !unsure
        ? existing
        : write.to.fields().stream()
            .filter(field -> Nesting.elementOf(field).isPresent())
            .map(field -> ColumnType.TEXT.field(field.getName(), true))
            .toList();
  }

  /** Whether the form depends on what a table has already. */
  public static boolean asksTable(TableWrite write) {
    return write.destination.has(Feature.NESTED_TYPES)
        || write.to.fields().stream().anyMatch(Nesting::hasShape);
  }

  /**
   * Returns the field that values are converted to, unless the sink takes them as they are.
   *
   * @param column the existing table's
   * @param inKey whether it is part of the key
   * @param widened whether the sink is making its column follow the source
   */
  static Optional<Field> of(
      Field sent, Optional<Field> column, Capabilities sink, boolean inKey, boolean widened) {
    boolean fixed = sink.has(Feature.FIXED_TYPES);
    boolean array = Nesting.elementOf(sent).isPresent();
    Field held = column.filter(own -> ColumnType.find(own).isPresent()).orElse(null);
    if (held != null && Nesting.isNested(held) && sink.has(Feature.NESTED_TYPES)) {
      boolean evolves = !fixed || (widened && Widening.holds(sent, held));
      if (evolves
          && Nesting.leaves(sent).stream()
              .anyMatch(leaf -> FieldNote.UNTYPED.of(leaf).isPresent())) {
        return Nesting.unite(
            Nesting.bare(held),
            sent,
            (own, leaf) -> Optional.of(FieldNote.UNTYPED.of(leaf).isPresent() ? own : leaf));
      } else if (Nesting.isNested(sent)) {
        return Optional.of(Nesting.bare(held))
            .filter(
                own ->
                    !evolves
                        && !Nesting.bare(Fields.like(sent, own.getName(), own.isNullable()))
                            .equals(own));
      } else if (array && evolves && !Nesting.isNested(ColumnType.children(held).get(0))) {
        return Optional.of(asList(sent));
      }
      return Optional.of(Nesting.bare(held)).filter(own -> fixed || isTextual(sent));
    } else if (held != null && Nesting.elementOf(held).isPresent()) {
      boolean own =
          array
              || (ColumnType.of(sent) == ColumnType.TEXT
                  && FieldNote.anyType(sent).filter(type -> type.endsWith("[]")).isPresent());
      return own
          ? Optional.empty()
          : Optional.of(
              asArray(
                  ColumnType.TEXT.field(held.getName(), true),
                  Nesting.elementOf(held).orElseThrow()));
    } else if (!Nesting.hasShape(sent)) {
      return Optional.empty();
    } else if (held != null && ColumnType.of(held) == ColumnType.TEXT) {
      return Optional.of(array ? asText(sent) : ColumnType.TEXT.field(held.getName(), true));
    } else if (held != null && ColumnType.of(held) == ColumnType.JSON) {
      Field json = asJson(sent);
      return Optional.of(
          FieldNote.UNIQUE_NAMES
              .of(held)
              .map(note -> FieldNote.UNIQUE_NAMES.on(json, note))
              .orElse(json));
    } else if (held != null && fixed && ColumnType.of(held) != ColumnType.BINARY) {
      return Optional.of(Nesting.bare(held));
    } else if (Fields.KEPT_FLAT.of(sent).isPresent() || (column.isPresent() && held == null)) {
      // In a column of no one type, nothing shows which form earlier rows have.
      return Optional.of(array ? asText(sent) : asJson(sent));
    } else if (sink.has(Feature.NESTED_TYPES) && !inKey) {
      return array ? Optional.of(asList(sent)) : Optional.empty();
    } else if (sink.has(Feature.NESTED_TYPES) && array && !fixed) {
      // A lake may report JSON as text. Later runs would then spell each key in another way.
      return Optional.of(asText(sent));
    } else if (sink.has(Feature.ARRAY_LITERALS) && array) {
      return Optional.empty();
    } else if (sink.has(Feature.ARRAY_LITERALS)
        && ColumnType.of(sent) == ColumnType.LIST
        && !Nesting.isNested(sent.getChildren().get(0))) {
      return Optional.of(
          asArray(
              withNotesOf(sent, ColumnType.TEXT.field(sent.getName(), true)),
              sent.getChildren().get(0)));
    }
    return Optional.of(asJson(sent));
  }

  private static boolean isTextual(Field field) {
    return ColumnType.of(field) == ColumnType.TEXT || ColumnType.of(field) == ColumnType.JSON;
  }

  private static Field asText(Field array) {
    return Fields.KEPT_FLAT.off(FieldNote.ARRAY_OF.off(array));
  }

  private static Field asList(Field array) {
    return withNotesOf(
        asText(array),
        ColumnType.list(array.getName(), Nesting.elementOf(array).orElseThrow(), true));
  }

  private static Field asArray(Field text, Field element) {
    return FieldNote.ARRAY_OF.on(text, TypeNames.of(element));
  }

  private static Field asJson(Field sent) {
    Field json = ColumnType.JSON.field(sent.getName(), true);
    return Nesting.elementOf(sent).map(element -> asArray(json, element)).orElse(json);
  }

  private static Field withNotesOf(Field noted, Field type) {
    return new Field(
        type.getName(),
        new FieldType(true, type.getType(), null, noted.getMetadata()),
        type.getChildren());
  }
}
