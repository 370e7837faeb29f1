package dev.outfall.jdbc.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.SourceContext;
import java.util.List;
import java.util.function.Predicate;

/** What one run asks of a log. */
public record Subscription(SourceContext context, Capture capture) {
  /** See {@link Capture#history}. */
  public boolean history() {
    return capture.history();
  }

  public Capture.Needs needs(CatalogTable table) {
    return capture.needs().apply(table.name(), table.columnNames());
  }

  /** Returns the user's key for a table, or else its own. */
  public List<String> key(CatalogTable table) {
    List<String> given = needs(table).key();
    return given.isEmpty() ? table.key() : given;
  }

  /**
   * Refuses a key of the user's that no index keeps unique. Changes come row by row, so two rows
   * that share it even for a moment would become one.
   */
  public void requireUniqueKey(CatalogTable table, Predicate<List<String>> isUnique) {
    List<String> key = needs(table).key();
    // One that names no column is refused by name later.
    if (!history()
        && !key.isEmpty()
        && table.columnNames().containsAll(key)
        && !isUnique.test(key)) {
      String columns = String.join(", ", key);
      throw new OutfallException(
              ErrorCode.CONFLICT,
              "no unique index holds the key " + columns + ", so rows that share it would be lost")
          .about(table.name())
          .hint("Create a unique index on (" + columns + ") at the source, or leave out --key.");
    }
  }

  public void warn(String message) {
    context.warnings().accept(message);
  }
}
