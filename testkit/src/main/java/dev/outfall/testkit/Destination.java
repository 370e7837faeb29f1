package dev.outfall.testkit;

import java.util.List;
import java.util.Map;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** One place that the sink under test writes to, and a way to look at it without the sink. */
public interface Destination extends AutoCloseable {
  /** Returns the address to give to the factory. */
  String address();

  /** Returns the options to give to the factory. */
  default Map<String, String> options() {
    return Map.of();
  }

  /**
   * Reads what a reader of the destination sees at this moment, best with a client that shares no
   * code with the sink. Names hold only lower-case letters, digits and underscores.
   *
   * <p>Each value is text, in any of the forms that clients commonly print:
   *
   * <ul>
   *   <li>a boolean as {@code true}, {@code t} or {@code 1}, and their opposites;
   *   <li>a number with all its digits, or {@code NaN}, {@code Infinity} or {@code -Infinity};
   *   <li>bytes as Base64, or as {@code \x} and hexadecimal digits;
   *   <li>a date or time as in ISO 8601 or SQL, with {@code T} or a blank, and {@code BC} if need
   *       be; an instant with {@code Z} or an offset;
   *   <li>JSON with any white space;
   *   <li>a {@link dev.outfall.api.Special} as its {@code toString} spells it.
   * </ul>
   *
   * @return the rows in any order, each with one value per column and null for NULL; no rows if the
   *     table does not exist
   */
  List<List<@Nullable String>> read(String table, List<Field> columns) throws Exception;

  /** Frees what was made for the check. */
  @Override
  default void close() {}
}
