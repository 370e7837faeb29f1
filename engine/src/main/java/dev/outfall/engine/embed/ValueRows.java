package dev.outfall.engine.embed;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.api.source.RowWriter;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.JsonCheck;
import java.util.List;
import java.util.function.Function;

/** Writes rows that a program gives as lists of values. */
public final class ValueRows {
  private ValueRows() {}

  public static <T> void write(
      Resource resource, Iterable<T> rows, Function<T, List<?>> toValues, RowWriter out) {
    int width = resource.fields().size();
    long number = 0;
    for (T row : rows) {
      List<?> values = toValues.apply(row);
      long place = ++number;

      if (values.size() == width) {
        put(values, out, reason -> badRow(place, reason));
      } else {
        String reason = "there are " + values.size() + " values for " + width + " columns";
        out.reject(PlainJson.of(values), badRow(place, reason));
      }
    }
  }

  /** Writes one row, or rejects it. */
  static void put(List<?> values, RowWriter out, Function<String, OutfallException> error) {
    out.begin();
    try {
      for (int i = 0; i < values.size(); i++) {
        JsonCheck.refuseMalformed(out.column(i), values.get(i));
        out.column(i).put(values.get(i));
      }
    } catch (OutfallException e) {
      out.reject(values, error.apply(e.reason()));
      return;
    }
    out.end();
  }

  static OutfallException badRow(long number, String reason) {
    return Errors.badRow("in row " + number + ", " + reason);
  }
}
