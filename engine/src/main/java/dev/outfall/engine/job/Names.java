package dev.outfall.engine.job;

import dev.outfall.api.TableName;
import java.util.Locale;
import java.util.regex.Pattern;

/** How tables and columns are named at the destination. */
public enum Names {
  KEEP,
  LOWER,
  /** Lower case, with an underscore between words: {@code OrderID} becomes {@code order_id}. */
  SNAKE;

  private static final Pattern BETWEEN_WORDS =
      Pattern.compile(
          "(?<=[\\p{Ll}\\p{N}])(?=\\p{Lu})|(?<=\\p{Lu})(?=\\p{Lu}\\p{Ll}{2})|[^\\p{L}\\p{M}\\p{N}_]+");

  public String of(String name) {
    if (this == KEEP) {
      return name;
    }
    String words = name.replaceAll("^[^\\p{L}\\p{N}_]+|[^\\p{L}\\p{M}\\p{N}_]+$", "");
    return (this == LOWER || words.isEmpty() ? name : BETWEEN_WORDS.matcher(words).replaceAll("_"))
        .toLowerCase(Locale.ROOT);
  }

  public TableName of(TableName table) {
    String schema = table.schema();
    return new TableName(
        schema == null ? null : of(schema), of(table.name()), table.inDefaultSchema());
  }
}
