package dev.outfall.jdbc.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The columns that the option as-text names. */
public final class TextColumns {
  private final List<String> names;
  private final Set<String> matched = new HashSet<>();

  public TextColumns(List<String> names) {
    this.names = names;
  }

  public boolean includes(TableName table, String column) {
    List<String> found =
        Stream.of(column, table + "." + column, table.qualified() + "." + column)
            .filter(names::contains)
            .toList();
    matched.addAll(found);
    return !found.isEmpty();
  }

  public void refuseUnmatched() {
    for (String name : names) {
      if (!matched.contains(name)) {
        throw new OutfallException(
            ErrorCode.USAGE, "as-text names \"" + name + "\", and no such column is read");
      }
    }
  }
}
