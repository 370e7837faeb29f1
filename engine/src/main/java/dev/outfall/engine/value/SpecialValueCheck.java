package dev.outfall.engine.value;

import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Special;
import dev.outfall.api.internal.Nesting;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import java.util.function.ObjIntConsumer;

/** Finds the {@link Special} values that a sink has not declared that it knows. */
public final class SpecialValueCheck {
  private SpecialValueCheck() {}

  public static void findRefused(Column column, Capabilities sink, ObjIntConsumer<String> reject) {
    Nesting.check(column, (each, own) -> findAmongOwn(each, sink, own), reject);
  }

  private static void findAmongOwn(
      Column column, Capabilities sink, ObjIntConsumer<String> reject) {
    ColumnType type = column.type();
    boolean knowsOthers = sink.has(Feature.SPECIAL_VALUES);
    boolean ofDates = type != ColumnType.DECIMAL && type != ColumnType.TIME;
    if (!Special.occursIn(type) || (knowsOthers && (!ofDates || sink.has(Feature.ZERO_DATES)))) {
      return;
    }
    for (int row : column.specialRows().toArray()) {
      Special special = column.special(row);
      if (!knowsOthers || special == Special.ZERO_DATE) {
        String remedy =
            special == Special.ZERO_DATE ? " (--source-option zero-dates=null makes it NULL)" : "";
        String reason = "column \"%s\" is %s, and the destination has no such value%s";
        reject.accept(reason.formatted(column.name(), special, remedy), row);
      }
    }
  }
}
