package dev.outfall.mysql.source;

import static java.util.stream.Collectors.joining;

import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.HashSql;
import dev.outfall.mysql.catalog.MysqlColumn;
import java.util.List;
import java.util.function.Function;

/** SQL for a hash of some columns. */
final class RowHash {
  private RowHash() {}

  static HashSql of(TableRows rows, List<String> key, List<String> names, long seed) {
    Function<List<String>, List<MysqlColumn>> columns =
        some ->
            some.stream()
                .map(name -> MysqlColumn.find(rows.table().columns(), name).orElseThrow())
                .toList();
    List<MysqlColumn> all = columns.apply(names);
    return new HashSql(
        "mysql " + all.stream().map(MysqlColumn::type).toList(),
        of(columns.apply(key), seed),
        of(all, seed),
        sql -> rows.snapshot().call(wire -> Literals.firstRow(wire, sql, rows.forms())));
  }

  private static String of(List<MysqlColumn> columns, long seed) {
    return columns.stream()
        .map(column -> "IFNULL(CAST(" + spelled(column) + " AS BINARY), 'N')")
        .collect(
            joining(
                ", ",
                "CAST(CONV(LEFT(SHA2(CONCAT_WS(',', " + seed + ", ",
                "), 256), 15), 16, 10) AS SIGNED)"));
  }

  /** Text that holds neither a comma nor just an N, and is short. */
  private static String spelled(MysqlColumn column) {
    String value = "query." + Sql.quote(column.name());
    return switch (column.type().kind().family) {
      case INTEGER, YEAR, DECIMAL, MOMENT, TIME, PRINTED -> value;
      // A FLOAT prints six digits, and MySQL cuts a double short too, so what is left out follows.
      case FLOAT ->
          "CONCAT(%1$s, ' ', %1$s - CONCAT(%1$s))".formatted("CAST(" + value + " AS DOUBLE)");
      case BIT -> "HEX(" + value + ")";
      // In MariaDB, a cast would make NULL of a value that is larger than max_allowed_packet.
      case TEXT, LABELS, JSON, BYTES, OPAQUE -> "SHA2(" + value + ", 224)";
    };
  }
}
