package dev.outfall.testkit;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities.Feature;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A value arrives unchanged, or its row is refused. */
final class ValueChecks {
  private static final int LONGEST_SHOWN = 100;

  private ValueChecks() {}

  static void addTo(Checklist list) {
    for (Samples samples : Samples.all()) {
      Table table = list.plainTable().holding(samples.field());
      List<@Nullable Object> ordinary = new ArrayList<>(samples.ordinary());
      ordinary.add(1, null);
      list.add(
          samples.typeName() + " arrives unchanged, and so does NULL",
          trial -> arrive(trial, table, ordinary));
      List<Object> extreme = new ArrayList<>(samples.extreme());
      if (list.has(Feature.SPECIAL_VALUES)) {
        extreme.addAll(Samples.special(ColumnType.of(samples.field())));
      }
      if (!extreme.isEmpty()) {
        list.add(
            samples.typeName() + " at its extremes arrives unchanged or is refused",
            trial -> arriveOrAreRefused(trial, table, extreme));
      }
    }
  }

  private static void arriveOrAreRefused(Trial trial, Table table, List<Object> values)
      throws Exception {
    for (int i = 0; i < values.size(); i++) {
      try {
        arrive(trial, table.named("extreme_" + i), List.of(values.get(i)));
      } catch (OutfallException e) {
        assertThat(e.code())
            .as("the refusal of %s: %s", shown(values.get(i)), e.getMessage())
            .isEqualTo(ErrorCode.BAD_ROW);
      }
    }
  }

  private static void arrive(Trial trial, Table table, List<@Nullable Object> values)
      throws Exception {
    trial.warnings.clear();
    write(trial, table, values);
    List<List<@Nullable String>> stored = trial.read(table);
    assertThat(stored.stream().map(texts -> texts.get(0)))
        .as("the ids")
        .containsExactlyInAnyOrderElementsOf(
            IntStream.range(0, values.size()).mapToObj(Integer::toString).toList());
    ColumnType type = ColumnType.of(table.resource().fields().get(1));
    for (List<@Nullable String> texts : stored) {
      Object value = values.get(Integer.parseInt(requireNonNull(texts.get(0))));
      String text = texts.get(1);
      // Some stores have one zero. It equals the negative one, so a warning is enough.
      boolean excused =
          !trial.warnings.isEmpty()
              && "-0.0".equals(String.valueOf(value))
              && TextForms.same(ColumnType.FLOAT64, 0d, text);
      if (!excused && !TextForms.same(type, value, text)) {
        throw new AssertionError(shown(value) + " arrived as " + shown(text));
      }
    }
  }

  private static void write(Trial trial, Table table, List<@Nullable Object> values) {
    List<List<@Nullable Object>> rows = new ArrayList<>();
    values.forEach(value -> rows.add(Arrays.asList((long) rows.size(), value)));
    Attempt attempt = trial.open();
    try {
      attempt.apply(table, attempt.batch(table, "", rows, null));
      attempt.commit();
    } catch (OutfallException e) {
      attempt.abort();
      throw e;
    }
    attempt.close();
  }

  private static String shown(@Nullable Object value) {
    if (value == null) {
      return "NULL";
    }
    String text =
        value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value.toString();
    return '"' + text.substring(0, Math.min(text.length(), LONGEST_SHOWN)) + '"';
  }
}
