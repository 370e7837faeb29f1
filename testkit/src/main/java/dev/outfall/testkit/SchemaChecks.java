package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SchemaFollower;
import dev.outfall.api.sink.TableLookup;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;

/** The abilities that concern a table's columns. */
final class SchemaChecks {
  private SchemaChecks() {}

  static void addTo(Checklist list) {
    Table table = list.plainTable();
    if (list.implementsAbility(TableLookup.class)) {
      list.add("lookUp tells tables apart and lists their columns", trial -> looksUp(trial, table));
    }
    if (list.implementsAbility(SchemaFollower.class)) {
      list.addCheckpointed(
          "a table follows added, widened and dropped columns", trial -> follows(trial, table));
    }
  }

  private static void looksUp(Trial trial, Table table) {
    trial.seed(table, row(1, "a"));
    TableLookup lookup = (TableLookup) trial.open().sink;
    TableLookup.Entry missing = lookup.lookUp(TableName.of("missing"));
    TableLookup.Entry found = lookup.lookUp(table.name());
    assertThat(missing.fields()).isEmpty();
    assertThat(found.location()).isNotEqualTo(missing.location());
    assertThat(found.fields())
        .extracting(Field::getName)
        .containsExactly("id", "region", "version", "note");
  }

  private static void follows(Trial trial, Table plain) throws Exception {
    Field dropped = ColumnType.TEXT.field("dropped", false);
    Field wide = ColumnType.INT64.field("amount", true);
    Field added = ColumnType.TEXT.field("added", true);
    Table before = plain.holding(ColumnType.INT32.field("amount", true), dropped);
    Table after = plain.holding(wide, added);
    Attempt attempt = trial.open();
    attempt.apply(before, attempt.batch(before, "", List.of(List.of(1L, 7, "x")), null));
    attempt.commit();

    // The second time, the table has the changes already.
    for (long id = 2; id <= 3; id++) {
      ((SchemaFollower) attempt.sink)
          .follow(
              plain.name(),
              List.of(
                  new SchemaChange.Widened(wide),
                  new SchemaChange.Added(added),
                  new SchemaChange.Relaxed("dropped")));
      attempt.apply(after, attempt.batch(after, "", List.of(List.of(id, 1L << 40, "y")), null));
      attempt.commit();
      attempt.close();
      attempt = trial.open();
    }
    assertThat(trial.read(plain.holding(wide, dropped, added)))
        .containsExactlyInAnyOrder(
            Arrays.asList("1", "7", "x", null),
            Arrays.asList("2", "1099511627776", null, "y"),
            Arrays.asList("3", "1099511627776", null, "y"));
  }
}
