package dev.outfall.sqlite.sink;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.Types;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;

/** Says what a run would do to a file, without creating or locking it. */
record Previews(Path path, Duration lockTimeout) implements Preview {
  static String creation(Resource resource, WritePolicy policy) {
    List<String> key = keyOf(resource, policy);
    return "CREATE TABLE %s (%s%s)"
        .formatted(
            Database.table(resource.name().toString()),
            Sql.columnDefinitions(resource.fields(), field -> declared(field, key)),
            key.isEmpty() ? "" : ", PRIMARY KEY (" + Sql.list(key) + ")");
  }

  @Override
  public Outline preview(Resource resource, WritePolicy policy) {
    if (Files.exists(path)) {
      try (Database database = Database.snapshot(path, lockTimeout, () -> false)) {
        StoredTable table = StoredTable.find(database, resource.name().toString()).orElse(null);
        if (table != null) {
          policy.checkExistingRows(() -> database.countRows(Database.table(table.name())));
          return new Outline(
              true,
              resource.fields().stream()
                  .map(
                      field ->
                          table
                              .column(field.getName())
                              .map(column -> form(field, column.declared())))
                  .toList(),
              List.of(),
              table.columns().stream().map(Tables::described).toList());
        }
      }
    }
    ColumnMatch.refuseCollisions(resource, Database::fold);
    List<String> key = keyOf(resource, policy);
    return new Outline(
        false,
        resource.fields().stream()
            .map(field -> Optional.of(form(field, declared(field, key))))
            .toList(),
        List.of(creation(resource, policy)));
  }

  private static List<String> keyOf(Resource resource, WritePolicy policy) {
    return policy.mode().needsKey() ? policy.key() : resource.key();
  }

  private static String declared(Field field, List<String> key) {
    return Types.declare(field, key.equals(List.of(field.getName())));
  }

  private static Form form(Field field, String declared) {
    if (Types.DECLARED.of(field).filter(declared::equalsIgnoreCase).isPresent()) {
      return Form.of(declared);
    }
    return switch (ColumnType.of(field)) {
      case TEXT, BINARY -> Form.of(declared);
      case BOOLEAN -> Form.of(declared, "0 or 1");
      case DATE, TIME, TIMESTAMP, INSTANT, UUID, JSON -> Form.of(declared, "text");
      default ->
          Affinity.of(declared) == Affinity.TEXT ? Form.of(declared, "text") : Form.of(declared);
    };
  }
}
