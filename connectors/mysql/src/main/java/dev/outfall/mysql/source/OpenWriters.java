package dev.outfall.mysql.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.source.OpenTransaction;
import dev.outfall.mysql.client.MysqlSession;
import java.util.List;

/**
 * Lists the transactions that have written or locked a row, or wait to. The server does not say in
 * which tables, and tells few users at all.
 */
final class OpenWriters {
  private static final String OPEN =
      """
      SELECT trx_mysql_thread_id, trx_started, trx_mysql_thread_id = CONNECTION_ID()
      FROM information_schema.innodb_trx
      WHERE trx_rows_modified > 0 OR trx_lock_structs > 0 OR trx_mysql_thread_id = CONNECTION_ID()""";

  private OpenWriters() {}

  /**
   * The server makes its list anew only once nobody has read it for a tenth of a second. One that
   * lacks the session's own snapshot is older than that, and so proves nothing.
   *
   * @param waits whether a new list is worth a moment's wait
   */
  static List<OpenTransaction> list(MysqlSession session, boolean waits) {
    List<List<String>> rows;
    try {
      rows = session.query(OPEN, Session::texts);
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.ACCESS_DENIED) {
        throw e;
      }
      return List.of();
    }
    List<OpenTransaction> others =
        rows.stream()
            .filter(row -> row.get(2).equals("0"))
            .map(
                row ->
                    new OpenTransaction(
                        row.get(0) + " " + row.get(1), "connection " + row.get(0), false))
            .toList();
    if (others.size() < rows.size()) {
      return others;
    } else if (!waits) {
      return List.of(OpenTransaction.UNLISTED);
    }
    session.execute("DO SLEEP(0.11)");
    return list(session, false);
  }
}
