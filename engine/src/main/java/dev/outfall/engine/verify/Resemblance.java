package dev.outfall.engine.verify;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Column;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.engine.Verification;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.transform.DeleteMarkers;
import dev.outfall.engine.value.ColumnNames;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Tells damage from another pipeline's work, where nothing records how a table was copied. A mask
 * or a filter takes much of some column, also of one that is mostly NULL or false. Damage does not.
 */
public final class Resemblance {
  private static final int MOST_PERCENT = 10;

  private Resemblance() {}

  /** Refuses if the rows that a repair would write hold too many of any column's values. */
  public static void require(
      Comparer comparer, Checkpoint committed, Map<TableName, Findings> tables) {
    if (tables.values().stream().noneMatch(Resemblance::writesRows)) {
      return;
    }
    try (ComparisonSources sources = comparer.open(committed, Optional.empty())) {
      sources.comparisons.forEach(
          (name, whole) ->
              Optional.ofNullable(tables.get(name))
                  .filter(Resemblance::writesRows)
                  .ifPresent(found -> require(name, whole, found)));
    }
  }

  private static boolean writesRows(Findings found) {
    return found.missing + found.changed > 0;
  }

  private static void require(TableName table, TableComparison whole, Findings found) {
    if (!found.complete) {
      throw refusal(table, String.format(Locale.ROOT, "%,d rows differ", found.differences()));
    }
    List<String> names = ColumnNames.of(whole.compared().write().to);
    long[] all = new long[names.size()];
    long[] due = new long[names.size()];
    whole.scan(
        true,
        hashed -> {
          List<Column> columns = hashed.batch().columns();
          synchronized (all) {
            for (int row = 0; row < hashed.size(); row++) {
              boolean differs = found.keys.containsKey(hashed.keys[row]);
              for (int i = 0; i < all.length && !hashed.absent.get(row); i++) {
                if (DeleteMarkers.isSet(columns.get(i), row)) {
                  all[i]++;
                  due[i] += differs ? 1 : 0;
                }
              }
            }
          }
        });
    List<Integer> suspects =
        IntStream.range(0, all.length)
            .filter(i -> due[i] * 100 > all[i] * MOST_PERCENT)
            .boxed()
            .toList();
    if (!suspects.isEmpty()) {
      List<String> changed =
          new Differences(whole, found)
              .sample().stream()
                  .flatMap(row -> row.columns().stream())
                  .map(Verification.Change::column)
                  .toList();
      int worst =
          suspects.stream()
              .max(
                  Comparator.<Integer, Boolean>comparing(i -> changed.contains(names.get(i)))
                      .thenComparing(i -> (double) due[i] / all[i]))
              .orElseThrow();
      throw refusal(
          table,
          String.format(
              Locale.ROOT,
              "the rows that differ hold %,d of the %,d values of \"%s\"",
              due[worst],
              all[worst],
              names.get(worst)));
    }
  }

  private static OutfallException refusal(TableName table, String evidence) {
    return Errors.conflict(
            "nothing records how it was copied, and %s, as after a mask or a filter"
                .formatted(evidence))
        .during("mend " + table)
        .about(table)
        .hint(
            "Pass the addresses and flags of the run that made the copy, with its --state. Or copy the table again, with outfall run and --write replace.");
  }
}
