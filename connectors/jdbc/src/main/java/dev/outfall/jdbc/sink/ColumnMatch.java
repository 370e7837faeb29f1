package dev.outfall.jdbc.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.Spelling;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.arrow.vector.types.pojo.Field;

/** Pairs a resource's columns with a table's, so that none lands on top of another. */
public final class ColumnMatch {
  private ColumnMatch() {}

  /**
   * Refuses two columns that the destination would take for one.
   *
   * @param fold gives a name as the destination compares it
   */
  public static void refuseCollisions(Resource resource, UnaryOperator<String> fold) {
    Map<String, String> seen = new HashMap<>();
    for (Field field : resource.fields()) {
      String rival = seen.put(fold.apply(field.getName()), field.getName());
      if (rival != null) {
        throw new OutfallException(
                ErrorCode.CONFLICT,
                "the columns \"%s\" and \"%s\" would be one column there"
                    .formatted(rival, field.getName()))
            .hint("Rename one of them at the source, or with --query.");
      }
    }
  }

  /**
   * Returns, for each field in order, its column in an existing table: the one of the same name,
   * else the only one that differs in case alone. A field without one is refused.
   */
  public static List<String> toExisting(Resource resource, List<String> existing) {
    Set<String> exact = new HashSet<>(existing);
    Map<String, List<String>> byFold = new HashMap<>();
    existing.forEach(name -> byFold.computeIfAbsent(fold(name), k -> new ArrayList<>()).add(name));
    Map<String, String> matches = new LinkedHashMap<>();
    for (Field field : resource.fields()) {
      String name = field.getName();
      List<String> found =
          exact.contains(name) ? List.of(name) : byFold.getOrDefault(fold(name), List.of());
      if (found.size() != 1) {
        throw new OutfallException(
                ErrorCode.CONFLICT, "the existing table has no column \"" + name + "\"")
            .hint(
                Spelling.suggest(name, existing)
                    + "Add the column there, or write to another table with --into.");
      }
      matches.put(name, found.get(0));
    }
    refuseCollisions(resource, name -> matches.getOrDefault(name, name));
    return List.copyOf(matches.values());
  }

  private static String fold(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
