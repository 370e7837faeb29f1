package dev.outfall.testkit;

import static dev.outfall.testkit.Row.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.WriteMode;
import java.util.List;

/** The modes that need no key, and what holds for every mode. */
final class ModeChecks {
  private ModeChecks() {}

  static void addTo(Checklist list) {
    if (list.has(WriteMode.APPEND)) {
      list.addBoth("append keeps every row, twins too", ModeChecks::appendKeepsEveryRow);
    }
    if (list.has(WriteMode.REPLACE)) {
      list.add("replace leaves only the new rows", ModeChecks::replaceLeavesOnlyNewRows);
      list.add("replace from no rows leaves none", ModeChecks::replaceFromNoRows);
      Table guarded = list.plainTable().onlyIfEmpty();
      list.addBoth(
          "onlyIfEmpty fills a new table and refuses one that holds rows",
          trial -> refusesExistingRows(trial, guarded));
      list.addCheckpointed(
          "onlyIfEmpty holds only until the first commit",
          trial -> {
            trial.write(guarded, row(1, "a"));
            trial.write(guarded, row(2, "b"));
            trial.expect(guarded, row(1, "a"), row(2, "b"));
          });
    }
    for (WriteMode mode : WriteMode.values()) {
      if (list.has(Feature.IDEMPOTENT) && list.has(mode) && mode != WriteMode.DELETE) {
        list.add(
            mode + " of the same batch twice leaves it once",
            trial -> isIdempotent(trial, Table.of(mode, "id")));
      }
    }
  }

  private static void appendKeepsEveryRow(Trial trial) throws Exception {
    Table table = Table.of(WriteMode.APPEND);
    trial.writeBatches(table, List.of(List.of(row(1, "a"), row(2, null)), List.of(row(3, "c"))));
    trial.write(table, row(4, "twin"), row(4, "twin"));
    trial.expect(table, row(1, "a"), row(2, null), row(3, "c"), row(4, "twin"), row(4, "twin"));
  }

  private static void replaceLeavesOnlyNewRows(Trial trial) throws Exception {
    Table table = Table.of(WriteMode.REPLACE, "id");
    trial.write(table, row(1, "old"), row(2, "old"));
    trial.writeBatches(table, List.of(List.of(row(2, "new")), List.of(row(3, "new"))));
    trial.expect(table, row(2, "new"), row(3, "new"));
  }

  private static void replaceFromNoRows(Trial trial) throws Exception {
    Table table = Table.of(WriteMode.REPLACE);
    trial.write(table, row(1, "old"));
    trial.expect(table, row(1, "old"));
    trial.write(table);
    trial.expect(table);
  }

  private static void refusesExistingRows(Trial trial, Table table) throws Exception {
    trial.seed(table, row(1, "old"));
    Attempt other = trial.attempt(trial.seat().of("other")).open();
    assertThatThrownBy(
            () -> {
              other.apply(table, row(2, "new"));
              other.commit();
            })
        .isInstanceOfSatisfying(
            OutfallException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.CONFLICT));
    other.abort();
    trial.expect(table, row(1, "old"));
  }

  private static void isIdempotent(Trial trial, Table table) throws Exception {
    Row[] rows = {row(1, "a"), row(2, "b")};
    trial.write(table, rows);
    trial.write(table, rows);
    trial.expect(table, rows);
  }
}
