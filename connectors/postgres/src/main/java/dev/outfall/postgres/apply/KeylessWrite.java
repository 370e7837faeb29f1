package dev.outfall.postgres.apply;

import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.postgres.apply.TableChanges.Step;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.stage.KeyedRows;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * The statements that merge an epoch into a table without a key. Rows that print alike are twins,
 * so all that matters is how many of each came or went.
 */
final class KeylessWrite {
  private final Fill fill;
  private final KeyedRows staged;
  private final String columns;
  private final String rows;

  KeylessWrite(Fill fill, KeyedRows staged) {
    this.fill = fill;
    this.staged = staged;
    columns = Sql.list(fill.columns());
    rows = fill.keyedRows(KeyedRows.BATCH + " >= " + staged.truncatedIn());
  }

  /** Refuses to set off a foreign key's action. A truncate empties the source's children too. */
  void guard(ForeignKey acting, boolean childIsWritten) {
    if (staged.deletes() || (staged.truncatedIn() > 0 && !childIsWritten)) {
      throw TableChanges.wouldAct(acting, "without a key even an update removes a row");
    }
  }

  List<Step> truncate() {
    return staged.truncatedIn() == 0
        ? List.of()
        : List.of(new Step(fill, "DELETE FROM " + fill.table().ownRows(), OptionalLong.empty()));
  }

  List<Step> changes(PgSession session) {
    String insert =
        "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM "
            .formatted(fill.table().name(), columns);
    if (!staged.deletes()) {
      return List.of(
          new Step(fill, insert + rows + " AS s", OptionalLong.of(staged.writesSinceTruncate())));
    }
    String sign = "CASE WHEN " + KeyedRows.GONE + " THEN -1 ELSE 1 END";
    String net =
        "(SELECT %s AS image, sum(%s) AS net FROM %s AS s GROUP BY 1)"
            .formatted(image("s"), sign, rows);
    String totals = "SELECT sum(greatest(-net, 0)), sum(greatest(net, 0)) FROM " + net + " AS nets";
    long[] counts = session.query(totals, r -> new long[] {r.getLong(1), r.getLong(2)}).get(0);
    String delete =
        """
        DELETE FROM %1$s WHERE (tableoid, ctid) IN (
          SELECT leaf, place FROM (
            SELECT t.tableoid AS leaf, t.ctid AS place, d.net,
              row_number() OVER (PARTITION BY d.image) AS twin
            FROM %1$s AS t JOIN %2$s AS d ON d.net < 0 AND %3$s = d.image) AS twins
          WHERE twin <= -net)"""
            .formatted(fill.table().ownRows(), net, image("t"));
    String gained =
        """
        (SELECT s.*, row_number() OVER twins AS _outfall_twin, sum(%s) OVER twins AS _outfall_net
          FROM %s AS s WINDOW twins AS (PARTITION BY %s)) AS s
        WHERE _outfall_twin <= _outfall_net"""
            .formatted(sign, rows, image("s"));
    return Stream.of(
            new Step(fill, delete, OptionalLong.of(counts[0])),
            new Step(fill, insert + gained, OptionalLong.of(counts[1])))
        .filter(step -> step.rows().getAsLong() > 0)
        .toList();
  }

  /** As text, since not every type has an equality, and 1.0 equals 1.00. */
  private String image(String alias) {
    return "ROW(" + Sql.list(alias + ".", fill.columns()) + ")::text COLLATE \"C\"";
  }
}
