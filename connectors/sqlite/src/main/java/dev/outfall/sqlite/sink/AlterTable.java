package dev.outfall.sqlite.sink;

import dev.outfall.api.ColumnType;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.Alterations;
import dev.outfall.jdbc.sink.Redefinition;
import dev.outfall.sqlite.client.Affinity;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import dev.outfall.sqlite.client.Types;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Makes a table follow the changes of its source. */
final class AlterTable {
  private static final Set<ColumnType> WHOLE =
      Set.of(ColumnType.BOOLEAN, ColumnType.INT16, ColumnType.INT32, ColumnType.INT64);

  private final Database database;
  private StoredTable table;

  AlterTable(Database database, StoredTable table) {
    this.database = database;
    this.table = table;
  }

  /** Says whether anything has changed. */
  boolean apply(Alterations<SqliteTable.Attribute> wanted) {
    StoredTable before = table;
    wanted
        .widened()
        .forEach(
            (column, field) -> {
              if (!holds(column.stored(), field)) {
                widen(column.stored(), field);
                table = StoredTable.find(database, table.name()).orElseThrow();
              }
            });
    wanted.relaxed().forEach(column -> alter("ALTER COLUMN " + column.sql() + " DROP NOT NULL"));
    wanted.added().forEach(f -> alter("ADD COLUMN " + Sql.quote(f.getName()) + " " + declare(f)));
    return !table.equals(before) || !wanted.relaxed().isEmpty() || !wanted.added().isEmpty();
  }

  /** Empties it, and gives it other types or another key. */
  void redefine(Redefinition wanted, List<Field> lacked, List<String> key) {
    lacked.forEach(
        field -> alter("ADD COLUMN " + Sql.quote(field.getName()) + " " + declare(field)));
    table = StoredTable.find(database, table.name()).orElseThrow();
    Map<Integer, String> types = new HashMap<>();
    List<String> names = table.columnNames().stream().map(Sql::fold).toList();
    for (Field field : wanted.retyped()) {
      types.put(
          names.indexOf(Sql.fold(field.getName())),
          table.strict()
              ? declare(field)
              : Types.declare(field, key.equals(List.of(field.getName()))));
    }
    new Rebuild(database, table).emptyAs(types, wanted.key());
  }

  private void alter(String how) {
    database.execute("ALTER TABLE " + Database.table(table.name()) + " " + how);
  }

  private void widen(StoredColumn column, Field field) {
    String type = declare(field);
    // As REAL, a large integer that is already there would be rounded.
    type = Affinity.of(type) == Affinity.REAL ? "NUMERIC" : type;
    type = isRowId(column) && type.equalsIgnoreCase("INTEGER") ? "INT" : type;
    int scale = ColumnType.of(field) == ColumnType.DECIMAL ? scale(field) : scale(column);
    new Rebuild(database, table).retype(column, type, scale);
  }

  private boolean holds(StoredColumn column, Field field) {
    ColumnType type = ColumnType.of(field);
    Affinity has = Affinity.of(column.declared());
    Affinity needs = Affinity.of(Types.declare(field, false));
    if (has == Affinity.TEXT) {
      // As text, a key of 1.50 would not meet the 1.500 that replaces it.
      return scale(column) < 0 || scale(field) <= scale(column);
    } else if (has == Affinity.NONE) {
      return true;
    } else if (isRowId(column) || (table.strict() && has == Affinity.NUMERIC)) {
      return WHOLE.contains(type);
    } else if (has == Affinity.REAL && needs == Affinity.NUMERIC) {
      return type != ColumnType.INT64 && type != ColumnType.NUMBER;
    }
    return needs.convertsToNumbers();
  }

  private boolean isRowId(StoredColumn column) {
    return column.keyPosition() > 0 && table.keyIsRowId(database);
  }

  private String declare(Field field) {
    if (!table.strict()) {
      return Types.declare(field, false);
    }
    return switch (ColumnType.of(field)) {
      case BOOLEAN, INT16, INT32, INT64 -> "INTEGER";
      case FLOAT32, FLOAT64 -> "ANY";
      case BINARY -> "BLOB";
      default -> "TEXT";
    };
  }

  private static int scale(StoredColumn column) {
    return Types.field(column.name(), column.declared(), true).map(AlterTable::scale).orElse(-1);
  }

  private static int scale(Field field) {
    return field.getType() instanceof ArrowType.Decimal decimal ? decimal.getScale() : -1;
  }
}
