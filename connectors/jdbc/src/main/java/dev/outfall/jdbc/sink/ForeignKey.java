package dev.outfall.jdbc.sink;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Causes;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * A foreign key of the destination. Its tables are written as SQL names them, quotes included.
 *
 * @param columns the child's, in the order of the parent's that they refer to
 */
public record ForeignKey(
    String child, List<String> columns, String parent, List<String> parentColumns) {

  /**
   * Finds the replaced tables that cannot simply be emptied, because rows that stay may point at
   * them and a DELETE could cascade to those. They get the keyed difference instead, so their own
   * rows stay too, and their parents are found in turn.
   */
  public static Set<String> pinned(Set<String> replaced, Collection<ForeignKey> keys) {
    Set<String> pinned = new LinkedHashSet<>();
    for (boolean grew = true; grew; ) {
      grew = false;
      for (ForeignKey key : keys) {
        boolean childStays = !replaced.contains(key.child) || pinned.contains(key.child);
        grew |= childStays && replaced.contains(key.parent) && pinned.add(key.parent);
      }
    }
    return pinned;
  }

  /** Makes the refusal for referenced values that a write would take away. */
  public OutfallException refusal(ResultSet found) throws SQLException {
    StringJoiner row = new StringJoiner(", ");
    for (int i = 0; i < parentColumns.size(); i++) {
      row.add(parentColumns.get(i) + "=" + found.getString(i + 1));
    }
    return new OutfallException(
            ErrorCode.CONFLICT,
            "that would remove or change the row with %s, which rows of %s point at"
                .formatted(row, child))
        .hint("Write both tables in one run, or remove those rows first.");
  }

  /** Says why a row of the child is a bad one. */
  public String missingParent() {
    return "its foreign key (" + String.join(", ", columns) + ") points at no row of " + parent;
  }

  /** Makes the refusal for values of the child that an epoch would leave without a parent. */
  public OutfallException dangling(List<String> values) {
    String row =
        IntStream.range(0, columns.size())
            .mapToObj(i -> columns.get(i) + "=" + values.get(i))
            .collect(joining(", "));
    return new OutfallException(
            ErrorCode.CONFLICT,
            "rows of %s with %s would point at a row that %s does not have"
                .formatted(child, Causes.shorten(row), parent))
        .hint("Write both tables in one run, or remove those rows first.");
  }

  /** Makes the refusal for a pinned table whose rows cannot be paired with the new ones. */
  public static OutfallException refusalWithoutKey() {
    return new OutfallException(
            ErrorCode.CONFLICT,
            "other tables point at it, and the new rows do not hold its key to be matched by")
        .hint("Read its key columns too, or replace those tables in the same run.");
  }
}
