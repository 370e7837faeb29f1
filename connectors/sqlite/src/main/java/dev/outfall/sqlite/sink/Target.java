package dev.outfall.sqlite.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;

/** A table of the destination, paired with the resource that is written to it. */
record Target(Database database, StoredTable table, Resource resource, SinkContext context) {
  static final String DROPPED = "a trigger dropped the row instead of storing it";

  /** Returns the table's name as SQL. */
  String name() {
    return Database.table(table.name());
  }

  /** Returns the table's columns for some of the resource's, and refuses one that it lacks. */
  List<String> columns(List<String> fields) {
    List<Field> picked = fields.stream().map(this::field).toList();
    return ColumnMatch.toExisting(
        new Resource(resource.name(), picked, List.of()), table.columnNames());
  }

  Field field(String name) {
    return resource.fields().get(resource.indexOf(name));
  }

  List<Encoder> encoders(List<String> fields) {
    List<String> columns = columns(fields);
    boolean rowIdKey = table.keyIsRowId(database);
    List<Encoder> encoders = new ArrayList<>();
    for (int i = 0; i < fields.size(); i++) {
      StoredColumn column = table.column(columns.get(i)).orElseThrow();
      encoders.add(
          new Encoder(
              resource.indexOf(fields.get(i)),
              field(fields.get(i)),
              column,
              rowIdKey && column.keyPosition() > 0,
              what ->
                  context.warn(
                      "Column \"%s\" of %s %s".formatted(column.name(), table.name(), what))));
    }
    return encoders;
  }

  /** Returns the encoders of all the resource's columns but the generated ones. */
  List<Encoder> writable() {
    List<Encoder> encoders =
        encoders(resource.fields().stream().map(Field::getName).toList()).stream()
            .filter(encoder -> !encoder.generated())
            .toList();
    if (encoders.isEmpty()) {
      throw new OutfallException(ErrorCode.CONFLICT, "it has no column that can be written");
    }
    return encoders;
  }

  /**
   * Returns an INSERT up to its VALUES. OR FAIL overrides the table's own ON CONFLICT, and needs no
   * statement journal. It would override a trigger's clauses too, so it is left out where it can
   * be.
   */
  String insertInto(List<Encoder> encoders) {
    String sql = "SELECT 1 FROM main.sqlite_schema WHERE name = ? AND sql LIKE '%ON%CONFLICT%'";
    boolean override =
        !table.hasTriggers(database) || database.first(sql, table.name()).isPresent();
    return "INSERT %sINTO %s AS stored (%s)"
        .formatted(
            override ? "OR FAIL " : "",
            name(),
            Sql.list(encoders.stream().map(Encoder::name).toList()));
  }
}
