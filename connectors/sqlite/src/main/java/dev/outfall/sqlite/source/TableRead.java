package dev.outfall.sqlite.source;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.StoredTable.StoredColumn;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;

/** One table, view or query of an open source. All use of the connection locks the database. */
final class TableRead implements SourceTable {
  private final Selected selected;
  private final Resource resource;
  private final long rows;

  /**
   * Scans the rows to settle their types.
   *
   * @param keepsKey whether a NULL in the primary key is left for the run to refuse. A poll sees
   *     only some rows, and the key must be the same in each
   */
  TableRead(Selected selected, boolean keepsKey, Consumer<String> warnings) {
    this.selected = selected;
    StoredTable table = selected.table;
    if (!selected.isTable()) {
      // It is read twice, and might be slow, or give other rows the second time.
      selected.copyAside();
    }
    List<ColumnSurvey> surveys = table.columns().stream().map(ColumnSurvey::new).toList();
    rows = survey(surveys.toArray(ColumnSurvey[]::new));
    List<String> key = table.key();
    if (!keepsKey
        && key.stream()
            .anyMatch(name -> surveys.get(table.columnNames().indexOf(name)).hasNulls())) {
      warnings.accept(
          "The primary key of " + table.name() + " holds NULL, so it is read without a key.");
      key = List.of();
    }
    List<Field> fields = new ArrayList<>();
    for (int i = 0; i < surveys.size(); i++) {
      StoredColumn column = table.columns().get(i);
      ColumnSurvey survey = surveys.get(i);
      boolean nullable = !key.contains(column.name()) && (!column.notNull() || survey.hasNulls());
      fields.add(survey.field(nullable, selected.isTable()));
      survey
          .warning()
          .ifPresent(
              why ->
                  warnings.accept(
                      "Column \"%s\" of %s %s".formatted(column.name(), table.name(), why)));
    }
    resource = new Resource(TableName.of(table.name()), fields, key);
  }

  @Override
  public Resource resource() {
    return resource;
  }

  @Override
  public List<Part> split() {
    return List.of(new Part("", rows * resource.fields().size(), this::read));
  }

  @Override
  public OptionalLong estimatedRows() {
    return OptionalLong.of(rows);
  }

  @Override
  public Optional<String> location() {
    return selected.location();
  }

  private long survey(ColumnSurvey[] surveys) {
    long count =
        Cursor.forEach(
            selected.database,
            selected.sql(),
            row -> {
              for (int i = 0; i < surveys.length; i++) {
                row.load(i);
                surveys[i].observe(row);
              }
            });
    int[] mixed =
        IntStream.range(0, surveys.length).filter(i -> surveys[i].needsSecondLook()).toArray();
    if (mixed.length > 0) {
      Cursor.forEach(
          selected.database,
          selected.sql(),
          row -> {
            for (int i : mixed) {
              row.load(i);
              surveys[i].observeText(row);
            }
          });
    }
    return count;
  }

  private void read(RowWriter out) {
    RowDecoder decoder = new RowDecoder(resource, selected.table);
    synchronized (selected.database) {
      Cursor.forEach(selected.database, selected.sql(), row -> decoder.write(row, out));
    }
  }
}
