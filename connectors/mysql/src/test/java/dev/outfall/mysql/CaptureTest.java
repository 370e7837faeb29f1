package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.FaultyProxy;
import dev.outfall.fixtures.User;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CaptureTest extends SourceCase {
  private static final String TABLE =
      "create table t (id int primary key, v varchar(9)); insert into t values (1, 'a'), (2, 'b');";
  private static final String ROWS = "select * from t order by id";

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void theCurrentStateFollowsEveryKindOfChangeAcrossFiles(String gtid) {
    from.sql(TABLE + "create table twins (v int); insert into twins values (1), (1), (null)");
    Supplier<Pipeline> pipeline = () -> capture().sourceOption("gtid", gtid);
    afterSnapshot(
        pipeline,
        """
        update t set v = 'c' where id = 1; update t set id = 3 where id = 2; flush binary logs;
        begin; insert into t values (4, 'd'), (5, null); savepoint s; insert into t values (6, 'no');
        rollback to s; delete from t where id = 4; commit;
        begin; delete from t; rollback;
        delete from twins where v = 1 limit 1; update twins set v = 2 where v is null;
        replace into t values (1, 'e'); flush binary logs""");
    assertSame(ROWS);
    assertSame("select * from twins order by 1");
    from.sql(
        "insert into t values (7, 'f'); truncate /* all */ table `"
            + from.name()
            + "`.t; insert into t values (8, 'g')");
    pipeline.get().run();
    assertSame(ROWS);
    assertThat(pipeline.get().run().rowsRead()).isZero();
    assertThat(warnings).isEmpty();
  }

  @Test
  void aHistoryHasEachChangeOnceAndInOrder() {
    from.sql(TABLE);
    afterSnapshot(
        this::history, "update t set v = 'c' where id = 1; update t set id = 3 where id = 2");
    from.sql("truncate t; insert into t values (4, 'd')");
    history().run();
    assertThat(copied("select _op, id, v from t order by _position, id").lines())
        .containsExactly(
            "snapshot\t1\ta",
            "snapshot\t2\tb",
            "update\t1\tc",
            "delete\t2\tb",
            "insert\t3\tb",
            "truncate\tNULL\tNULL",
            "insert\t4\td");
    assertThat(
            copied(
                "select count(*) from t where abs(unixepoch(_committed_at) - unixepoch()) > 600"))
        .isEqualTo("0");
  }

  @Test
  void aCommitNeverHoldsPartOfATransaction() {
    from.sql(TABLE + "create table u (id int primary key, d date)");
    capture().run();
    from.sql(
        "insert into t values (3, 'c'); set sql_mode = ''; begin; insert into t select i + 9, 'x' from (%s) n; insert into u values (1, 0); commit"
            .formatted(numbers(5_000)));
    assertThat(refused(capture().commitRows(1).batchRows(100))).hasMessageContaining("0000-00-00");
    assertThat(copied("select count(*) from t")).isIn("2", "3");
  }

  @Test
  void earlierRowsGetANewColumnsDefaultWithoutANewSnapshot() {
    from.sql(TABLE);
    Report report =
        afterSnapshot(
            this::capture,
            """
            alter table t add n int not null default -5 first, add column (s varchar(5) default 'it''s', z int),
              add index (v), add e enum('x', 'y') not null comment 'default 7', add d date default '2024-02-29';
            insert into t (id) values (3);
            alter table t modify n bigint, modify e enum('x', 'y', 'z') not null, modify v text, drop index v;
            insert into t (id, n, e, v) values (4, 5000000000, 'z', 'longer than nine');
            /* no row follows */ ALTER TABLE t ADD COLUMN last tinyint(1) DEFAULT TRUE""");
    assertSame("select id, v, n, s, z, e, d, last from t order by id");
    assertThat(report.rowsRead()).isEqualTo(2);
    assertThat(warnings).isEmpty();
  }

  @Test
  void aColumnThatIsDroppedAndAddedAgainLosesItsValues() {
    from.sql(TABLE);
    afterSnapshot(
        this::capture,
        "alter table t drop v; insert into t values (3); alter table t add v varchar(9)");
    assertSame(ROWS);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table t add w double default (1e0 / 3)",
        "alter table t add w int as (id * 2) stored",
        "set sql_log_bin = 0; alter table t add w int default 3; set sql_log_bin = 1",
        "create table n (id int primary key, w int); insert into n values (7, 7); rename table t to `_outfall_old`, n to t",
        "drop table t; create table t (id int primary key, w int)"
      })
  void whatTheLogDoesNotHoldIsCopiedAfresh(String ddl) {
    from.sql(TABLE);
    afterSnapshot(this::capture, ddl + "; insert into t (id) values (9)");
    assertSame("select id, floor(w * 1000) + 0 = 0, w is null from t order by id");
    assertThat(warnings).anyMatch(warning -> warning.contains("Copying t afresh"));
    from.sql("delete from t where id = 9; insert into t (id) values (10)");
    assertThat(capture().run().rowsRead()).isEqualTo(2);
    assertSame("select id from t order by id");
  }

  @Test
  void valuesThatAnAlterRoundsOrCutsAreCopiedAfresh() {
    List<List<String>> changes =
        List.of(
            List.of("double", "1.256", "modify c double(5,1), algorithm = copy"),
            List.of("decimal(5,0)", "-1", "modify c decimal(6,0) unsigned"),
            List.of("text", "repeat('x', 300)", "modify c text(10)"),
            List.of("enum('long')", "1", "modify c varchar(2)"),
            List.of("text", "'ā'", "modify c text charset latin1; alter table t4 modify c text"),
            List.of("int", "1", "drop c, add c int default 1 default 2"),
            List.of("int", "1", "drop c, add c int not null null"));
    StringBuilder alters = new StringBuilder("set sql_mode = '';");
    StringBuilder rows = new StringBuilder();
    for (int i = 0; i < changes.size(); i++) {
      List<String> change = changes.get(i);
      from.sql(
          "create table t%1$d (id int primary key, c %2$s); insert into t%1$d values (1, %3$s)"
              .formatted(i, change.get(0), change.get(1)));
      alters.append("alter table t%d %s;".formatted(i, change.get(2)));
      rows.append("select c from t%d;".formatted(i));
    }

    afterSnapshot(this::capture, alters.toString());

    assertSame(rows.toString());
  }

  @Test
  void earlierRowsGetTheDefaultThatTheServerGivesThem() {
    from.sql(TABLE + "create table u like t; insert into u select * from t");

    afterSnapshot(
        this::capture,
        """
        alter table t add w int%s alter w set default 5;
        set sql_mode = '%s'; alter table u add w varchar(5) default ''"""
            .formatted(mysql() ? "; alter table t" : ",", mysql() ? "" : "EMPTY_STRING_IS_NULL"));

    assertSame(ROWS + "; select * from u order by id");
  }

  @Test
  void rowsThatShareTheKeyWhileItsIndexIsGoneAreNotLost() {
    from.sql(
        """
        create table t (id int primary key, k int not null, unique i (k)); insert into t values (1, 1);
        create table u like t; insert into u values (1, 1)""");

    afterSnapshot(
        () -> capture().key("k"),
        """
        drop index i on t; insert into t values (2, 1); delete from t where id = 2;
        alter table u drop key i; insert into u values (2, 1); delete from u where id = 2;
        create unique index i on t (k); create unique index i on u (k)""");

    assertSame("select * from t; select * from u");
  }

  @Test
  void aHistoryGainsColumnsButStopsWhereRowsLeftUnlogged() {
    logNames(true);
    from.sql(
        "create table t (id int primary key) tablespace innodb_file_per_table partition by range (id) (partition p values less than (5), partition q values less than (99))");
    afterSnapshot(
        this::history,
        "insert into t values (1); alter table t add w double default (1 + 1); alter table t rename column w to x; insert into t (id) values (6)");
    assertThat(copied("select id, x from t order by 1")).isEqualTo("1\tNULL\n6\t2.0");
    from.sql("alter table t truncate partition p");
    assertThat(refused(history())).hasMessageContainingAll("partition", "outfall reset");
  }

  @Test
  void aNarrowerTypeStopsOnlyAHistory() {
    from.sql(TABLE);
    history().into("h").run();

    afterSnapshot(
        this::capture,
        "set sql_mode = ''; update t set v = 'long'; alter table t modify v varchar(3)");

    assertSame(ROWS);
    assertThat(refused(history().into("h")))
        .hasMessageContainingAll("\"v\"", "varchar(9)", "varchar(3)");
  }

  @Test
  void aFollowerTakesOnNewTablesAndOutlivesDroppedOnesAndItsConnection() {
    from.sql(TABLE);
    Run run = follow(capture());
    awaitSame(run, "t");
    // The delay makes the log show the table well before the catalog does.
    from.sql(
        """
        set /*!80000 global binlog_group_commit_sync_delay = 300000, */ @none = 0;
        create table u (id int primary key) select id from t;
        set /*!80000 global binlog_group_commit_sync_delay = 0, */ @none = 0;
        insert into u values (5); delete from t where id = 1""");
    awaitSame(run, "u");
    awaitSame(run, "t");
    from.sql("drop table u; insert into t values (3, 'c')");
    awaitSame(run, "t");
    from.sql(
            "select id from information_schema.processlist where command like 'Binlog Dump%' and db = database() order by id desc limit 1")
        .lines()
        .forEach(id -> from.sql("kill " + id));
    from.sql(
        "create table u (id int primary key); insert into u values (6); insert into t values (4, 'd')");
    awaitSame(run, "u");
    awaitSame(run, "t");
    assertThat(refused(capture().sourceOption("lock-timeout", "10ms")))
        .hasMessageContaining("another run");
    run.stop();
    assertThat(run.await().error()).isEmpty();
  }

  @Test
  void aTableThatJoinsLaterMeetsTheStreamExactly() {
    from.sql(TABLE + "create table u (v int); insert into u values (1)");
    history().name("p").table("t").run();
    from.sql("insert into u values (2); insert into t values (3, 'c'); alter table u add w int");
    history().name("p").run();
    from.sql("insert into u values (3, 3)");
    history().name("p").run();
    assertThat(copied("select _op, v from u order by v; select count(*) from t"))
        .isEqualTo("snapshot\t1\nsnapshot\t2\ninsert\t3\n3");
  }

  @Test
  void aDestinationThatIsAddedCatchesUpAndBothThenMoveTogether() {
    from.sql(TABLE);
    capture().name("p").run();
    Supplier<Pipeline> both =
        () -> capture().name("p").alsoTo("sqlite:" + folder.resolve("other.db"));
    from.sql("insert into t values (3, 'c')");
    afterSnapshot(both, "delete from t where id = 1");
    assertSame(ROWS);
    assertThat(read("other.db", ROWS)).isEqualTo(copied(ROWS));
  }

  @Test
  void statusTellsTheLagAndVerifyTheDifference() {
    from.sql(TABLE);
    capture().run();
    assertThat(capture().status().lag().orElseThrow().bytes()).isZero();
    from.sql("insert into t values (3, 'c')");
    assertThat(capture().status().lag().orElseThrow().bytes()).isBetween(100L, 1_000L);
    assertThat(capture().verify().missing()).isEqualTo(1);
    capture().run();
    assertThat(capture().verify().isSame()).isTrue();
  }

  @Test
  void rowsThatAnAlterRenumbersOrDropsAreCopiedAfresh() {
    from.sql(
        """
        create table t (id int primary key); insert into t values (0), (5);
        create table p (id int primary key) partition by list (id) (partition a values in (1, 2));
        insert into p values (1), (2)""");
    afterSnapshot(this::capture, "alter table t modify id int auto_increment");
    assertSame(ROWS);

    from.sql("alter table p reorganize partition a into (partition a values in (1))");
    capture().run();
    assertSame("select * from p");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void ddlThatIsKeptOutOfTheLogIsNoticed(boolean logsNames) {
    logNames(logsNames);
    from.sql(
        "create table t (id int primary key, a int, b int, e enum('x', 'y')); insert into t values (1, 1, 2, 'x')");

    afterSnapshot(
        this::capture,
        "set sql_log_bin = 0; alter table t modify a int after b, modify e enum('y', 'x'); set sql_log_bin = 1; insert into t values (2, 3, 4, 'y')");

    assertSame("select id, a, b, e from t order by id");
  }

  @Test
  void anInvalidDateInTheLogBecomesADeadLetter() throws IOException {
    from.sql("create table t (id int primary key, d date)");
    Path letters = folder.resolve("bad.ndjson");

    afterSnapshot(
        () -> capture().deadLetter(letters.toString()),
        "set sql_mode = ALLOW_INVALID_DATES; insert into t values (1, '2024-02-30'), (2, '2024-02-29')");

    assertThat(copied(ROWS)).isEqualTo("2\t2024-02-29");
    assertThat(Files.readAllLines(letters)).singleElement().asString().contains("2024-02-30");
  }

  @Test
  void silentConnectionsAreGivenUpAndSlowStatementsAreNot() throws IOException {
    from.sql(TABLE);
    copy()
        .query("select sleep(1) as id")
        .into("slow")
        .sourceOption("network-timeout", "300ms")
        .run();
    try (FaultyProxy proxy = new FaultyProxy(from.server().port())) {
      String address =
          from.as(User.REPLICATOR)
              .address()
              .replace(":" + from.server().port(), ":" + proxy.port());
      Run run =
          follow(
              copy(address, "copy.db").read(ReadMode.CDC).sourceOption("network-timeout", "600ms"));
      awaitSame(run, "t");

      proxy.silenceOpenConnections();
      from.sql("insert into t values (3, 'c')");

      awaitSame(run, "t");
    }
  }
}
