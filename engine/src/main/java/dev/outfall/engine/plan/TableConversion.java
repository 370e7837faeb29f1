package dev.outfall.engine.plan;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.batch.RowSubset;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.mask.MaskKind;
import dev.outfall.engine.value.ColumnNames;
import dev.outfall.engine.value.SpecialValueCheck;
import dev.outfall.engine.value.ValueConversion;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.ObjIntConsumer;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * Gives rows the types of the existing table that they go to, so that no server has to read them.
 * It also gives nested values the form that their sink takes.
 *
 * @param columns those that need it, by the names that the rows have
 */
public record TableConversion(Map<String, ValueConversion> columns) {

  public static final TableConversion NONE = new TableConversion(Map.of());

  /**
   * Refuses a mask that its column cannot hold.
   *
   * @param widened the columns whose source has grown, and which the sink makes follow
   */
  public static TableConversion of(TableWrite write, List<Field> existing, Set<String> widened) {
    Map<String, ValueConversion> columns = new HashMap<>();
    List<String> names = existing.stream().map(Field::getName).toList();
    boolean inferred = write.from.typesAreInferred();
    Capabilities sink = write.destination.capabilities();
    for (Field field : write.to.fields()) {
      String name = field.getName();
      int index = existing.isEmpty() ? -1 : ColumnNames.findAsSink(names, name);
      Optional<Field> column = index < 0 ? Optional.empty() : Optional.of(existing.get(index));
      if (column.isPresent() && write.policy.versionColumn().equals(Optional.of(name))) {
        VersionOrder.check(field, column.get());
      }
      if (Nesting.hasShape(field) || column.filter(Nesting::hasShape).isPresent()) {
        NestedForms.of(field, column, sink, write.to.key().contains(name), widened.contains(name))
            .map(
                form ->
                    new ValueConversion(
                        field,
                        form,
                        ValueConversion.Spellings.VALUE,
                        write.transform.projection.sourceName(name)))
            .ifPresent(each -> columns.put(name, each));
      } else if (index >= 0 && sink.has(Feature.FIXED_TYPES)) {
        refuseMask(field, existing.get(index));
        boolean key = write.to.key().contains(field.getName());
        ValueConversion.between(
                field,
                existing.get(index),
                ValueConversion.Spellings.of(field, inferred, key),
                write.transform.projection.sourceName(field.getName()))
            .filter(each -> !(widened.contains(field.getName()) && each.isBetweenNumbers()))
            .ifPresent(each -> columns.put(field.getName(), each));
      }
    }
    return new TableConversion(columns);
  }

  /** Whether converting can change which of a key's rows wins. */
  public boolean decidesWinners(WritePolicy policy) {
    return policy.key().stream().anyMatch(columns::containsKey)
        || policy.versionColumn().filter(columns::containsKey).isPresent();
  }

  /** Returns the resource as the sink gets it. */
  public Resource resource(Resource sent) {
    if (columns.isEmpty()) {
      return sent;
    }
    List<Field> fields = new ArrayList<>(sent.fields());
    fields.replaceAll(
        field -> {
          ValueConversion conversion = columns.get(field.getName());
          return conversion == null ? field : conversion.field();
        });
    return new Resource(sent.name(), fields, sent.key());
  }

  public SchemaChange change(SchemaChange change) {
    if (change instanceof SchemaChange.Filled filled && filled.value() != null) {
      ValueConversion conversion = columns.get(filled.field().getName());
      if (conversion != null) {
        return new SchemaChange.Filled(conversion.field(), conversion.stored(filled.value()));
      }
    }
    if (change instanceof SchemaChange.Filled filled) {
      return new SchemaChange.Filled(formOf(filled.field()), filled.value());
    } else if (change instanceof SchemaChange.Added added) {
      return new SchemaChange.Added(formOf(added.field()));
    } else if (change instanceof SchemaChange.Widened wider) {
      return new SchemaChange.Widened(formOf(wider.field()));
    } else if (change instanceof SchemaChange.Retyped retyped) {
      return new SchemaChange.Retyped(formOf(retyped.field()));
    }
    return change;
  }

  /** Returns a row as the sink would see it. A value that does not fit stays as it is. */
  public Map<String, @Nullable Object> row(Map<String, ? extends @Nullable Object> sent) {
    Map<String, @Nullable Object> row = new LinkedHashMap<>(sent);
    columns.forEach(
        (name, conversion) -> {
          try {
            row.computeIfPresent(name, (unused, value) -> conversion.value(value));
          } catch (OutfallException e) {
            // No sink has seen that value.
          }
        });
    return row;
  }

  /** Borrows a batch, and returns one with the same rows, which the caller releases. */
  public Batch batch(
      Batch batch,
      WritePolicy policy,
      Capabilities sink,
      BufferAllocator allocator,
      ObjIntConsumer<String> misfits) {
    List<Column> made = new ArrayList<>();

    try {
      for (Column column : batch.columns()) {
        String name = column.name();
        ValueConversion conversion = columns.get(name);
        if (conversion == null) {
          made.add(column.shareAs(column.field()));
          continue;
        }
        ObjIntConsumer<String> own =
            (reason, row) -> {
              if (isUsed(name, batch.operation(row), policy)) {
                misfits.accept(reason, row);
              }
            };
        made.add(conversion.column(column, allocator, own));
        findRefused(made.get(made.size() - 1), sink, own);
      }
      List<Column> values = List.copyOf(made);
      Changes changes = batch.changes().orElse(null);
      if (changes != null) {
        for (Column key : changes.before()) {
          ValueConversion conversion = columns.get(key.name());
          made.add(
              conversion == null
                  ? key.shareAs(key.field())
                  : conversion.column(key, allocator, misfits));
        }
        List<Column> before = List.copyOf(made.subList(values.size(), made.size()));
        Optional<Column> unsent = changes.unsent().map(column -> column.shareAs(column.field()));
        changes = RowSubset.sharing(changes, changes.operations(), before, unsent, made);
      }
      return RowSubset.withColumns(batch, resource(batch.resource()), values, changes);
    } catch (Throwable thrown) {
      made.forEach(Column::close);
      throw thrown;
    }
  }

  private Field formOf(Field changed) {
    ValueConversion conversion = columns.get(changed.getName());
    return conversion != null && Nesting.hasShape(changed) ? conversion.field() : changed;
  }

  /**
   * Reports the values that the sink does not know, and those that lack a part which their type
   * requires.
   */
  public static void findRefused(Column column, Capabilities sink, ObjIntConsumer<String> reject) {
    SpecialValueCheck.findRefused(column, sink, reject);
    Nesting.findNulls(column, column.field(), reject);
  }

  /** A delete by key uses only the key and the version. */
  private static boolean isUsed(String column, Operation operation, WritePolicy policy) {
    boolean deletes =
        policy.mode() == WriteMode.DELETE
            || (policy.mode() == WriteMode.MERGE && operation == Operation.DELETE);
    return !deletes
        || policy.key().isEmpty()
        || policy.key().contains(column)
        || policy.versionColumn().filter(column::equals).isPresent();
  }

  private static void refuseMask(Field sent, Field column) {
    MaskKind kind = MaskKind.of(sent).orElse(null);
    if (kind == null) {
      return;
    } else if (kind == MaskKind.NULL && !column.isNullable()) {
      throw Errors.conflict(
              "column \"" + sent.getName() + "\" is masked as null, but the table's is NOT NULL")
          .hint("Choose another mask, or give it a fixed value with --add.");
    } else if (kind.length() == 0) {
      return;
    }
    Optional<Field> other =
        ValueConversion.between(sent, column, ValueConversion.Spellings.VALUE, sent.getName())
            .map(ValueConversion::to);
    int room = FieldNote.MAX_LENGTH.of(column).map(Integer::valueOf).orElse(kind.length());
    if (other.isPresent() || room < kind.length()) {
      String misfit = other.map(type -> "is " + TypeNames.of(type)).orElse("holds " + room);
      throw Errors.conflict(
              "column \"%s\" is masked as text of %s characters, but the table's %s"
                  .formatted(sent.getName(), kind.length(), misfit))
          .hint(
              "Choose a mask that fits, such as --mask %s=format, make that column text, or leave it out with --exclude."
                  .formatted(sent.getName()));
    }
  }
}
