package dev.outfall.sqlite.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ColumnType;
import dev.outfall.jdbc.Sql;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.Numbers;
import dev.outfall.sqlite.client.StorageClass;
import dev.outfall.sqlite.client.Times;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.DateTimeException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.sqlite.Function;

/**
 * Compares versions by value. SQLite would put the text '10' before '9', and knows no offsets, so
 * all but its own numbers and blobs are compared by a function on the connection.
 */
final class Versions {
  private static final List<ColumnType> TYPES = List.of(ColumnType.values());
  private static final int LONGEST_SHOWN = 40;
  // Above the finite values lies infinity, and above that NaN, as in PostgreSQL.
  private static final Map<String, Integer> BEYOND =
      Map.of("-infinity", -1, "-inf", -1, "infinity", 1, "inf", 1, "nan", 2);

  private Optional<String> unreadable = Optional.empty();

  Versions(Database database) {
    database.define(
        "_outfall_not_below",
        new Function() {
          @Override
          protected void xFunc() throws SQLException {
            String stored = text(2);
            try {
              result(compare(TYPES.get(value_int(0)), text(1), stored) >= 0 ? 1 : 0);
            } catch (NumberFormatException | DateTimeException e) {
              String shown = stored.substring(0, Math.min(stored.length(), LONGEST_SHOWN));
              unreadable = Optional.of('"' + shown + '"');
              error("a stored version is of another type");
            }
          }

          private String text(int argument) throws SQLException {
            return StorageClass.of(value_type(argument)) == StorageClass.REAL
                ? Numbers.text(value_double(argument))
                : Objects.toString(value_text(argument), "");
          }
        });
  }

  /** Returns SQL that holds where the version that was sent is not below the stored one. */
  static String wins(ColumnType type, String sent, String stored) {
    String plain =
        switch (type) {
          case TEXT, JSON, UUID, DATE, TIME, TIMESTAMP, INSTANT -> "0";
          case BINARY -> "1";
          // Every number sorts before all text.
          default -> "+%s < '' AND +%s < ''".formatted(sent, stored);
        };
    return "CASE WHEN %2$s IS NULL THEN 1 WHEN %3$s THEN %1$s >= %2$s ELSE _outfall_not_below(%4$s, %1$s, %2$s) END"
        .formatted(sent, stored, plain, TYPES.indexOf(type));
  }

  /** Returns the stored version that made the last statement fail, if one did. */
  Optional<String> takeUnreadable() {
    Optional<String> value = unreadable;
    unreadable = Optional.empty();
    return value;
  }

  private static int compare(ColumnType type, String a, String b) {
    if (type == ColumnType.TEXT || type == ColumnType.JSON || type == ColumnType.UUID) {
      return Arrays.compareUnsigned(a.getBytes(UTF_8), b.getBytes(UTF_8));
    }
    int beyondA = BEYOND.getOrDefault(Sql.fold(a), 0);
    int beyondB = BEYOND.getOrDefault(Sql.fold(b), 0);
    if (beyondA != 0 || beyondB != 0) {
      return beyondA - beyondB;
    }
    return switch (type) {
      case DATE, TIMESTAMP, INSTANT -> Times.moment(a).compareTo(Times.moment(b));
      case TIME -> Long.compare(Times.nanosOfDay(a), Times.nanosOfDay(b));
      default -> number(a).compareTo(number(b));
    };
  }

  private static BigDecimal number(String text) {
    return switch (text) {
      case "false" -> BigDecimal.ZERO;
      case "true" -> BigDecimal.ONE;
      default -> new BigDecimal(text);
    };
  }
}
