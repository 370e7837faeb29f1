package dev.outfall.iceberg;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.types.Types.NestedField;

/** Says what a run would make of a table. It writes nothing. */
final class Previews {
  private Previews() {}

  static Preview.Outline of(Workshop shop, Resource resource, WritePolicy policy) {
    TableIdentifier id = shop.lake.identify(resource.name());
    Optional<Draft> existing = shop.lake.draft(id);
    if (existing.isEmpty()) {
      Schema schema = NewTable.schema(resource);
      List<Integer> ids = schema.columns().stream().map(NestedField::fieldId).toList();
      PartitionSpec spec = NewTable.spec(shop.settings.partitionBy(), resource, schema, ids);
      String columns =
          schema.columns().stream()
              .map(
                  column ->
                      column.name()
                          + " "
                          + column.type()
                          + (column.isRequired() ? " NOT NULL" : ""))
              .collect(joining(", "));
      return new Preview.Outline(
          false,
          forms(resource, schema, ids),
          List.of(
              "CREATE TABLE "
                  + id
                  + " ("
                  + columns
                  + ")"
                  + (spec.isPartitioned()
                      ? " PARTITIONED BY (" + NewTable.describe(spec) + ")"
                      : "")));
    }
    Draft draft = existing.get();
    policy.checkExistingRows(new Edit(shop, draft, List.of())::countRows);
    if (policy.mode() == WriteMode.DELETE) {
      return new Preview.Outline(
          true,
          resource.fields().stream()
              .map(
                  field ->
                      Optional.ofNullable(draft.table.schema().asStruct().field(field.getName()))
                          .map(column -> form(field, column.type())))
              .toList(),
          List.of());
    }
    // Whether the source's columns have changed is not known here, so they may have.
    List<Integer> ids =
        Evolution.apply(
                draft,
                new Shape(resource, policy, policy.mode() == WriteMode.REPLACE, true, Map.of()))
            .ids();
    NewTable.requireSpec(
        NewTable.spec(shop.settings.partitionBy(), resource, draft.table.schema(), ids),
        draft.table.spec());
    return new Preview.Outline(true, forms(resource, draft.table.schema(), ids), List.of());
  }

  private static List<Optional<Preview.Form>> forms(
      Resource resource, Schema schema, List<Integer> ids) {
    return IntStream.range(0, ids.size())
        .mapToObj(i -> Optional.of(form(resource.fields().get(i), schema.findType(ids.get(i)))))
        .toList();
  }

  private static Preview.Form form(Field field, Type type) {
    return type instanceof Types.StringType && ColumnType.of(field) != ColumnType.TEXT
        ? Preview.Form.of(type.toString(), "text")
        : Preview.Form.of(type.toString());
  }
}
