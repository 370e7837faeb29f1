package dev.outfall.jdbc.schema;

import java.util.HashMap;
import java.util.Map;

/**
 * What a dialect's functions mean.
 *
 * @param meanings by lower-case name
 * @param exactDecimals whether it computes with decimals, and not with the nearest floats
 */
public record Functions(Map<String, Expression.Kind> meanings, boolean exactDecimals) {
  /** Takes those that are particular to a dialect, and adds the standard ones. */
  public static Functions of(Map<String, Expression.Kind> own, boolean exactDecimals) {
    Map<String, Expression.Kind> all =
        new HashMap<>(
            Map.of(
                "abs", Expression.Kind.ABS,
                "coalesce", Expression.Kind.COALESCE,
                "ifnull", Expression.Kind.COALESCE,
                "nullif", Expression.Kind.NULLIF,
                "round", Expression.Kind.ROUND,
                "trim", Expression.Kind.TRIM,
                "char_length", Expression.Kind.LENGTH,
                "character_length", Expression.Kind.LENGTH,
                "current_date", Expression.Kind.TODAY,
                "current_timestamp", Expression.Kind.NOW));
    all.putAll(own);
    return new Functions(all, exactDecimals);
  }
}
