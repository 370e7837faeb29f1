package dev.outfall.jdbc.ddl;

import dev.outfall.jdbc.schema.Expression;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** How a dialect writes those parts of an expression that differ. It lacks what returns nothing. */
public interface Syntax {
  /** Returns a function for the present moment or a new UUID, as the default of such a column. */
  Optional<String> fresh(Expression.Kind function, PlannedColumn column);

  /** Returns a call of one of the functions that keep their standard name. */
  default Optional<String> call(Expression.Kind function, List<String> arguments) {
    return Optional.of(
        function == Expression.Kind.CONCAT
            ? "(" + String.join(" || ", arguments) + ")"
            : (function == Expression.Kind.LENGTH
                    ? "char_length"
                    : function.name().toLowerCase(Locale.ROOT))
                + "("
                + String.join(", ", arguments)
                + ")");
  }

  /** Returns an integer in a type whose sums and products have 64 bits. */
  default String widened(String integer) {
    return integer;
  }

  default String bytes(String hex) {
    return "x'" + hex + "'";
  }

  /** Returns what follows a time in UTC in the literal of an instant. */
  default String utc() {
    return "+00:00";
  }

  /** Whether it computes with decimals, and not with the nearest floats. */
  default boolean exactDecimals() {
    return true;
  }
}
