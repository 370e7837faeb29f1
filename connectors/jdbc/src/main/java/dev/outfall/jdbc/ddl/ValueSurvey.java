package dev.outfall.jdbc.ddl;

import dev.outfall.api.ColumnType;
import dev.outfall.api.internal.TypeNames;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.ColumnSchema;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;

/** Looks at the source's values where a column's type alone does not say what it can become. */
record ValueSurvey(MigrationSource origin, List<String> notes, Predicate<Field> keepsType) {

  void apply(Collection<PlannedTable> tables) {
    tables.forEach(this::applyMeanings);
    tables.forEach(this::checkLengths);
    tables.forEach(this::checkPadding);
  }

  /** Gives columns the types that applications take them for, where their values fit. */
  private void applyMeanings(PlannedTable table) {
    List<PlannedColumn> meant =
        translated(table, column -> column.source.meaning.isPresent() && !column.cast);
    List<PlannedColumn> misfits = withARow(table, meant, own -> own.meaning.orElseThrow().misfit());
    for (PlannedColumn column : meant) {
      ColumnSchema.Meaning meaning = column.source.meaning.orElseThrow();
      if (misfits.contains(column)) {
        notes.add(
            "%s is %s, but holds a value that does not fit %s. It becomes %s."
                .formatted(
                    table.nameOf(column),
                    column.source.type,
                    meaning.labels().isEmpty() ? TypeNames.of(meaning.type()) : "an enum",
                    TypeNames.of(column.field)));
        column.sort = meaning.type() == ColumnType.TIME ? Sort.OTHER : column.sort;
      } else {
        column.retype(meaning.type());
        column.labels = meaning.labels();
        column.sort = meaning.labels().isEmpty() ? column.sort : Sort.LABEL;
      }
    }
  }

  private void checkLengths(PlannedTable table) {
    List<PlannedColumn> bounded =
        translated(table, column -> column.source.longest > 0 && !column.cast);
    for (PlannedColumn column :
        withARow(table, bounded, own -> "length(" + Sql.quote(own.name) + ") > " + own.longest)) {
      column.retype(ColumnType.TEXT);
      notes.add(
          "%s is %s, but holds a longer value. It becomes text."
              .formatted(table.nameOf(column), column.source.type));
    }
  }

  private void checkPadding(PlannedTable table) {
    List<PlannedColumn> fixed = translated(table, column -> column.source.padded);
    for (PlannedColumn column : withARow(table, fixed, own -> Sql.quote(own.name) + " LIKE '% '")) {
      column.hasBlanks = true;
      notes.add(
          "%s is %s, and its shorter values keep the blanks that fill them. The destination counts those when it compares."
              .formatted(table.nameOf(column), column.source.type));
    }
  }

  /** Picks among the columns that cannot keep their own type. */
  private List<PlannedColumn> translated(PlannedTable table, Predicate<PlannedColumn> which) {
    return table.columns().stream()
        .filter(column -> which.test(column) && !keepsType.test(column.field))
        .toList();
  }

  /** Returns the columns for which some row meets a condition. */
  private List<PlannedColumn> withARow(
      PlannedTable table, List<PlannedColumn> columns, Function<ColumnSchema, String> condition) {
    List<Boolean> met =
        origin.anyRow(
            table.source(),
            columns.stream().map(column -> condition.apply(column.source)).toList());
    return IntStream.range(0, columns.size()).filter(met::get).mapToObj(columns::get).toList();
  }
}
