package dev.outfall.mysql.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.jdbc.source.CursorTable;
import dev.outfall.jdbc.source.OpenTransaction;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Wire;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;

/**
 * How far a poll reads one table. It is found before the open transactions are listed, and they
 * before the snapshot is taken. So a row within the bound is either in the snapshot or belongs to a
 * transaction on that list.
 *
 * @param upper the highest value, if any is past the stored position
 * @param rows how many are past it
 */
record CursorBound(
    MysqlColumn cursor,
    String source,
    Optional<CursorPosition> stored,
    Optional<String> upper,
    long rows,
    Instant clock) {
  private static final String OPEN =
      """
      SELECT trx_mysql_thread_id, trx_started FROM information_schema.innodb_trx
      WHERE trx_rows_modified > 0""";

  /** What is polled, as an item of FROM that is called {@code query}. */
  record Polled(TableName name, String source, String from, List<MysqlColumn> columns) {}

  static CursorBound find(Wire wire, ValueForms forms, Polled table, Resume resume) {
    List<String> names = table.columns.stream().map(MysqlColumn::name).toList();
    MysqlColumn cursor = table.columns.get(names.indexOf(resume.cursorOf(table.name, names)));
    if (cursor.type().kind().hasLabels()) {
      throw CursorPoll.wrongType(table.name, cursor.name());
    }
    CursorPoll.checkType(table.name, forms.field(table.name, cursor));
    Optional<CursorPosition> stored =
        CursorPosition.of(resume, table.name, table.source, cursor.name());
    String column = CursorTable.column(cursor.name());
    String past =
        stored
            .flatMap(CursorPosition::last)
            .map(last -> " WHERE " + column + " > " + Literals.of(cursor.type(), last))
            .orElse("");
    String sql =
        "SELECT MAX("
            + column
            + "), COUNT(*), CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED) FROM "
            + table.from
            + past;
    Result result = new Result(wire, forms.charsets, sql).run();
    result.next();
    Optional<String> upper = Optional.ofNullable(Literals.text(result, 0, forms));
    long rows = result.value(1).unsigned(Long.BYTES);
    Instant clock = Instant.EPOCH.plus(result.value(2).unsigned(Long.BYTES), ChronoUnit.MICROS);
    result.next();
    return new CursorBound(cursor, table.source, stored, upper, rows, clock);
  }

  /** The server does not say to which tables they have written, and tells few users at all. */
  static List<OpenTransaction> openTransactions(MysqlSession session) {
    try {
      return session.query(
          OPEN,
          row ->
              new OpenTransaction(
                  row.getString(1) + " " + row.getString(2),
                  "connection " + row.getString(1),
                  false));
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.ACCESS_DENIED) {
        throw e;
      }
      return List.of();
    }
  }
}
