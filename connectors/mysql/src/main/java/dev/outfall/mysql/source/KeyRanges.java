package dev.outfall.mysql.source;

import dev.outfall.jdbc.Sql;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.client.Wire;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** Cuts a table into ranges of its key's first column, which the server alone compares. */
final class KeyRanges {
  static final long LEAST_ROWS = 50_000;
  private static final int BYTES_WORTH_A_ROW = 300;
  private static final int PARTS_PER_READER = 4;

  private KeyRanges() {}

  /** Returns about how many rows of an ordinary size the table amounts to. */
  static long worth(Listed table) {
    return Math.max(table.rows(), table.bytes() / BYTES_WORTH_A_ROW);
  }

  /** Returns each range's conditions, by its name. */
  static Map<String, List<String>> of(Catalog.Table table, Snapshot snapshot, ValueForms forms) {
    long count =
        Math.min(worth(table.listed()) / LEAST_ROWS, (long) PARTS_PER_READER * snapshot.readers());
    Optional<MysqlColumn> first =
        table.key().stream().findFirst().flatMap(name -> MysqlColumn.find(table.columns(), name));
    if (snapshot.readers() == 1 || count < 2 || first.isEmpty()) {
      return Map.of("", List.of());
    }
    String column = Sql.quote(first.get().name());
    MysqlType type = first.get().type();
    String from = " FROM " + table.listed().sql();
    List<String> cuts =
        snapshot.call(
            wire -> {
              UnaryOperator<String> ask = sql -> one(wire, sql, forms);
              if (type.kind().family == Kind.Family.INTEGER) {
                return evenly(
                    ask.apply("SELECT MIN(" + column + ")" + from),
                    ask.apply("SELECT MAX(" + column + ")" + from),
                    count);
              }
              // An ENUM sorts by its number and compares by its label, and a UUID by its version.
              boolean ordered = type.kind().hasLength() || type.kind().isDate();
              return ordered
                  ? walk(ask, type, column, from, table.listed().rows() / count, count)
                  : List.of();
            });
    Map<String, List<String>> ranges = new LinkedHashMap<>();
    for (int i = 0; i <= cuts.size(); i++) {
      List<String> where = new ArrayList<>();
      if (i > 0) {
        where.add(column + " >= " + cuts.get(i - 1));
      }
      if (i < cuts.size()) {
        where.add(column + " < " + cuts.get(i));
      }
      ranges.put(cuts.isEmpty() ? "" : "range " + (i + 1) + " of its key", where);
    }
    return ranges;
  }

  private static List<String> evenly(String least, String greatest, long count) {
    if (least.isEmpty()) {
      return List.of();
    }
    BigInteger low = new BigInteger(least);
    BigInteger span = new BigInteger(greatest).subtract(low);
    return LongStream.range(1, count)
        .mapToObj(i -> span.multiply(BigInteger.valueOf(i)).divide(BigInteger.valueOf(count)))
        .map(offset -> low.add(offset).toString())
        .distinct()
        .toList();
  }

  /** Each cut is found among the values above the last, so they rise in the server's own order. */
  private static List<String> walk(
      UnaryOperator<String> ask,
      MysqlType type,
      String column,
      String from,
      long step,
      long count) {
    List<String> cuts = new ArrayList<>();
    while (cuts.size() < count - 1) {
      String past = cuts.isEmpty() ? "" : " WHERE " + column + " > " + cuts.get(cuts.size() - 1);
      String cut =
          ask.apply(
              "SELECT %1$s%2$s%3$s ORDER BY %1$s LIMIT %4$s, 1"
                  .formatted(column, from, past, step));
      if (cut.isEmpty()) {
        break;
      }
      cuts.add(Literals.of(type, cut));
    }
    return cuts;
  }

  /** Returns empty text where there is no value. */
  private static String one(Wire wire, String sql, ValueForms forms) {
    Result result = new Result(wire, forms.charsets, sql).run();
    String value = "";
    while (result.next()) {
      value = Objects.toString(Literals.text(result, 0, forms), "");
    }
    return value;
  }
}
