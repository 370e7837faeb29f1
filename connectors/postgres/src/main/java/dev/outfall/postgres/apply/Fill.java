package dev.outfall.postgres.apply;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Resource;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.postgres.catalog.Equality;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.stage.Conversion;
import dev.outfall.postgres.stage.KeyedRows;
import dev.outfall.postgres.stage.Load;
import dev.outfall.postgres.stage.Stage;
import dev.outfall.postgres.stage.Target;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.arrow.vector.types.pojo.Field;

/**
 * A staging table whose rows go into a table that exists.
 *
 * @param conversions one for each column that is written, which a generated one is not
 * @param placed whether its subqueries also have each row's ctid, as {@link #PLACE}
 */
public record Fill(Load load, Relation table, List<Conversion> conversions, boolean placed) {
  static final String PLACE = "_outfall_place";

  public static Fill of(Load load, Relation table) {
    Resource resource = load.target().needed();
    List<String> staged = load.target().columns();
    List<String> matches = ColumnMatch.toExisting(resource, table.columnNames());
    Map<String, Relation.Attribute> columns = new HashMap<>();
    table.columns().forEach(column -> columns.put(column.name(), column));
    List<Conversion> conversions = new ArrayList<>();
    for (int i = 0; i < matches.size(); i++) {
      Relation.Attribute column = requireNonNull(columns.get(matches.get(i)));
      Field field = resource.fields().get(i);
      if (!column.generated()) {
        conversions.add(
            Conversion.of(
                field, load.stage().types().get(staged.indexOf(field.getName())), column));
      }
    }
    return new Fill(load, table, conversions, false);
  }

  Fill withPlaces() {
    return new Fill(load, table, conversions, true);
  }

  /** Returns the fill of those staged rows that meet a condition. */
  Fill within(String condition) {
    Stage stage = load.stage();
    Stage some =
        new Stage(
            "(SELECT * FROM " + stage.sql() + " WHERE " + condition + ") AS staged",
            stage.tables(),
            stage.types(),
            stage.fate());
    return new Fill(
        new Load(target(), some, load.direct(), load.keyed(), load.count()),
        table,
        conversions,
        false);
  }

  public Target target() {
    return load.target();
  }

  Equality equality() {
    return table.equality();
  }

  public List<String> columns() {
    return conversions.stream().map(conversion -> conversion.column().name()).toList();
  }

  /** Returns a subquery of the staged rows, with the table's column names and types. */
  public String rows() {
    return target().keyed()
        ? keyedRows("NOT " + KeyedRows.GONE)
        : "(SELECT " + values() + " FROM " + load.stage().sql() + ")";
  }

  /** Returns the same for some rows of a keyed mode, with the columns of {@link KeyedRows}. */
  String keyedRows(String condition) {
    String order = KeyedRows.BATCH + (target().numbersRows() ? ", " + KeyedRows.ROW : "");
    return "(SELECT %s, %s, %s FROM %s WHERE %3$s IS NOT NULL AND %5$s)"
        .formatted(values(), order, KeyedRows.GONE, load.stage().sql(), condition);
  }

  private String values() {
    BitSet unsent = load.keyed().map(KeyedRows::unsentColumns).orElseGet(BitSet::new);
    StringJoiner values = new StringJoiner(", ");
    for (Conversion conversion : conversions) {
      String name = Sql.quote(conversion.column().name());
      String value = conversion.value();
      int index = unsent.isEmpty() ? -1 : target().columns().indexOf(conversion.source());
      if (index >= 0 && unsent.get(index)) {
        value =
            "CASE WHEN %s THEN (SELECT former.%s %s) ELSE %s END"
                .formatted(UnsentValues.lacks("", index), name, formerRow(), value);
      }
      values.add(equality().collated(conversion.column().name(), value) + " AS " + name);
    }
    return (placed ? values.add("ctid AS " + PLACE) : values).toString();
  }

  /** Returns the FROM and WHERE that find a staged row's former self, which they call former. */
  String formerRow() {
    List<String> key = target().resource().key();
    StringJoiner same = new StringJoiner(" AND ");
    for (int i = 0; i < key.size(); i++) {
      int index = target().columns().indexOf(key.get(i));
      Field was =
          new Field(
              KeyedRows.formerKey(key).get(i),
              target().resource().fields().get(index).getFieldType(),
              List.of());
      Relation.Attribute column = table.column(key.get(i)).orElseThrow();
      same.add(
          equality()
              .of(
                  "former",
                  column.name(),
                  Conversion.of(was, load.stage().types().get(index), column).value()));
    }
    return "FROM " + table.ownRows() + " AS former WHERE " + same;
  }

  /** Returns an INSERT of the staged rows, which it calls {@code s}. */
  String insert() {
    String columns = Sql.list(columns());
    return "INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM %s AS s"
        .formatted(table.name(), columns.isEmpty() ? "" : "(" + columns + ")", columns, rows());
  }
}
