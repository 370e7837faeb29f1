package dev.outfall.postgres.sink;

import dev.outfall.api.Resource;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;

/** Says what a run would do, from the catalog alone. */
record Previews(Destination destination) implements Preview {
  @Override
  public Outline preview(Resource resource, WritePolicy policy) {
    Target target = destination.target(resource, policy, List.of());
    List<Field> fields = target.resource().fields();
    PgSession session = destination.session();
    Relation table = destination.existing(target.sql()).orElse(null);
    if (table != null) {
      policy.checkExistingRows(() -> session.countRows(table.ownRows()));
      return new Outline(
          true,
          fields.stream()
              .map(
                  field ->
                      table.column(field.getName()).map(column -> Form.of(column.type().name())))
              .toList(),
          List.of(),
          table.columns().stream().map(Relation.Attribute::described).toList());
    }
    List<String> statements = new ArrayList<>();
    if (!session.test("SELECT true FROM pg_namespace WHERE nspname = ?", target.schema())) {
      statements.add("CREATE SCHEMA " + Sql.quote(target.schema()));
    }
    target.definitions().stream()
        .filter(type -> !session.test("SELECT to_regtype(?) IS NOT NULL", type.name()))
        .forEach(type -> statements.add(type.sql()));
    statements.add(NewTables.createEmpty(target));
    if (!target.resource().key().isEmpty()) {
      statements.add(NewTables.addKey(target.sql(), target));
    }
    return new Outline(
        false,
        fields.stream().map(field -> Optional.of(Form.of(PgTypes.declared(field)))).toList(),
        statements);
  }
}
