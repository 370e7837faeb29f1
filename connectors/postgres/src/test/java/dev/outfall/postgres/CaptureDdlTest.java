package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL at the source, of which the log says nothing. */
class CaptureDdlTest extends WithCapture {
  private static final String PARTITIONED =
      """
      create table p (id int primary key, v text) partition by range (id);
      create table p1 partition of p for values from (0) to (10);
      create table p2 (v text, id int primary key);
      alter table p attach partition p2 for values from (10) to (20);
      insert into p values (1, 'a'), (11, 'b');""";

  @BeforeEach
  void aTable() {
    from.sql("create table t (id int primary key, v text not null); insert into t values (1, 'a')");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table t add c text",
        "alter table t add c text not null default 'it''s \\ $1 ?'; insert into t values (2, 'b', 'x')",
        "alter table t add c timestamptz default now(); alter table t alter c drop default",
        "alter table t add c int; alter table t alter c set default 5; insert into t values (2, 'b')",
        "alter table t add a int[] default '{1,NULL}', add b bytea default '\\x00', add c date default"
            + " '0044-03-15 BC', add d numeric(5,2) default 'NaN', add e real default 0.1, add f bool"
            + " default true, add g jsonb default '{}', add h timestamp default '-infinity', add i uuid"
            + " default 'ffffffff-0000-0000-0000-000000000001', add j time default '24:00', add k"
            + " numeric default 1e-30",
        "begin; insert into t values (2, 'b'); alter table t add c int default 7;"
            + " insert into t values (3, 'c', null); alter table t add d text default 'd';"
            + " update t set v = 'B' where id = 2; commit",
        "alter table t alter v drop not null; insert into t values (2, null);"
            + " update t set v = 'b' where id = 2; alter table t alter v set not null",
      })
  void theDestinationFollowsWithoutCopyingAgain(String ddl) {
    assertThat(afterSnapshot(this::capture, ddl).warnings()).isEmpty();
    assertSameRows("t");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table t add c float8 default random()",
        "alter table t add c serial; insert into t values (2, 'b')",
        "alter table t add c int default 5; alter table t alter c drop default; vacuum full t",
        "alter table t drop v; alter table t add v text default 'other'",
        "alter table t alter id type bigint; insert into t values (9000000000, 'b')",
        "alter table t replica identity full, drop constraint t_pkey; insert into t values (1, 'b');"
            + " delete from t where v = 'b'; alter table t add primary key (id)",
      })
  void aTableWhoseNewValuesWereNotLoggedIsCopiedAfresh(String ddl) {
    to.sql("create table t (id int primary key, v text); alter table t owner to writer");
    assertThat(afterSnapshot(this::capture, ddl).warnings().toString()).contains("t afresh");
    assertSameRows("t");
  }

  @Test
  void anEnumGainsItsLabelsInEveryMode() {
    from.sql("create type mood as enum ('ok'); alter table t add m mood");
    Run run = follow(capture());
    awaitSame(run, "t");
    from.sql("insert into t values (2, 'b', 'ok')");
    awaitSame(run, "t");

    from.sql(
        "alter type mood add value 'it''s \\' before 'ok'; insert into t values (3, 'c', 'it''s \\')");
    awaitSame(run, "t");
    copy().into("c").run();
    run.stop();
    from.sql("alter type mood add value 'last'; update t set m = 'last' where id = 1");
    copy().into("c").write(WriteMode.REPLACE).run();

    assertSame("select enum_range(null::mood)");
    assertThat(to.sql("select m from c where id = 1")).isEqualTo("last");
  }

  @Test
  void aDroppedColumnStaysAndBecomesNullable() {
    afterSnapshot(this::capture, "alter table t drop v; insert into t values (2)");
    assertThat(to.sql("table t order by 1")).isEqualTo("1|a\n2|");
  }

  @Test
  void anyOtherChangeStopsAHistoryAndIsNamed() {
    history().run();
    from.sql("alter table t alter v type int using 1; insert into t values (2, 2)");

    assertThat(refusedCapture(history())).hasMessageContaining("from text to integer");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          int      | 7              | alter table u alter v type bigint using v * 100
          int      | 7              | alter table u alter v type int using v + 1
          int      | 7              | alter table u alter v type text
          text     | 'x'            | alter table u alter v type int using 1; alter table u rename v to w
          json     | '{"a":  1}'    | alter table u alter v type jsonb
          pair     | '(ok,1)'       | alter type pair drop attribute m
          char(5)  | 'a'            | alter table u alter v type text
          mood     | 'ok'           | alter type mood rename value 'ok' to 'fine'
          pair[]   | '{"(ok,1)"}'   | alter type mood rename value 'ok' to 'fine'
          pair     | '(ok,1)'       | alter type pair add attribute more int
          """)
  void valuesThatDdlChangesAreCopiedAfresh(String type, String value, String ddl) {
    from.sql(
        """
        create type mood as enum ('ok'); create type pair as (m mood, n int);
        create table u (id int primary key, v %s); insert into u values (1, %s)"""
            .formatted(type, value));

    assertThat(afterSnapshot(this::capture, ddl).warnings().toString()).contains("u afresh");
    assertSameTable("u");
    assertThat(capture().run().rowsRead()).isZero();
  }

  @Test
  void aRewriteOrALabelThatChangesNoValueNeedsNoNewSnapshot() {
    from.sql("create type mood as enum ('ok'); alter table t add m mood");
    for (String ddl :
        List.of(
            "vacuum full t",
            "reindex table concurrently t",
            "alter table t alter v set default 'x'",
            "alter type mood add value 'new'")) {
      assertThat(afterSnapshot(this::capture, ddl).warnings()).isEmpty();
    }
  }

  @Test
  void aPartitionWithoutLargeValuesIsToldRewrittenFromVacuumed() {
    from.sql(
        "create table p (id int primary key) partition by list (id); create table p1 partition of p default; insert into p values (1)");
    history().into("h_{_table}").run();

    assertThat(afterSnapshot(this::capture, "vacuum full p").warnings()).isEmpty();
    from.sql("begin; truncate p; insert into p values (2); commit");
    history().into("h_{_table}").run();
    afterSnapshot(
        this::capture,
        "alter table p1 set unlogged; insert into p values (3); alter table p1 set logged");

    assertSameRows("p");
    assertThat(refusedCapture(history().into("h_{_table}"))).hasMessageContaining("unlogged");
  }

  @ParameterizedTest
  @ValueSource(strings = {"drop table p1", "alter table p detach partition p1"})
  void aPartitionThatGoesTakesItsRowsAlong(String ddl) {
    from.sql(PARTITIONED);

    afterSnapshot(this::capture, ddl);

    assertSameRows("p");
  }

  @Test
  void anArchiveOfDroppedPartitionsIsNeverReplacedUnasked() {
    from.sql(PARTITIONED);
    afterSnapshot(
        () -> capture().sourceOption("dropped-partitions", "keep"),
        "create table p3 partition of p default; drop table p1; insert into p values (12, 'c')");
    assertThat(to.sql("select id from p order by 1")).isEqualTo("1\n11\n12");

    from.sql("truncate p2");
    assertThat(refusedCapture(capture())).hasMessageContaining("only the destination has kept");
    from.sql("drop table p2; insert into p values (13, 'd')");
    assertThat(refusedCapture(capture())).hasMessageContaining("dropped-partitions=remove");
    capture().sourceOption("dropped-partitions", "remove").run();

    assertSameRows("p");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "drop publication p; delete from t; create publication p for tables in schema public",
        "alter publication p drop tables in schema public; delete from t; alter publication p add tables in schema public",
        "alter publication p set (publish = 'insert'); delete from t; alter publication p set (publish = 'insert, update, delete, truncate')"
      })
  void changesThatAPublicationLeftOutForAWhileAreNeverMissed(String script) {
    assumeTrue(Integer.parseInt(from.sql("show server_version_num")) >= 150_000);
    from.sql("create publication p for tables in schema public");

    afterSnapshot(
        () -> capture().sourceOption("publication", "p"),
        script + "; insert into t values (2, 'b')");
    assertSameRows("t");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter publication %s set (publish = 'insert')",
        "drop publication %s",
        "alter publication %s drop table t"
      })
  void outfallsOwnPublicationIsMended(String damage) {
    capture().run();
    from.sql(
        damage.formatted(from.sql("select pubname from pg_publication"))
            + "; insert into t values (2, 'b'); delete from t where id = 1");

    afterSnapshot(this::capture, "update t set v = 'c'");

    assertSameRows("t");
  }

  @Test
  void generatedColumnsThatTheLogLacksAreRefusedUnlessLeftOut() {
    assumeTrue(from.server().version() < 18);
    from.sql("alter table t add g int generated always as (id * 2) stored");
    assertThat(refusedWithoutTrace(capture())).hasMessageContaining("--exclude t.g");

    afterSnapshot(() -> capture().exclude("t.g"), "insert into t values (2, 'b')");

    assertThat(to.sql("table t order by 1")).isEqualTo("1|a\n2|b");
  }

  @Test
  void partitionsArriveUnderTheirTablesName() {
    from.sql(PARTITIONED);
    Report report =
        afterSnapshot(
            this::capture,
            """
            truncate p; insert into p values (2, 'c'), (12, 'd'); update p set id = 13 where id = 2;
            alter table p add c int default 3;
            create table p3 partition of p for values from (20) to (30); insert into p values (21, 'e')""");
    assertSameRows("p");
    assertThat(to.sql("select to_regclass('p1')")).isEmpty();
    assertThat(report.rowsRead()).isPositive();
  }

  @Test
  void aTruncateOfAllPartitionsNeedsNoNewSnapshot() {
    from.sql(PARTITIONED);
    assertThat(
            afterSnapshot(this::capture, "truncate p; insert into p values (12, 'd')").warnings())
        .isEmpty();
    assertSameRows("p");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "truncate p1",
        "create table p3 (id int primary key, v text); insert into p3 values (21, 'c');"
            + " alter table p attach partition p3 for values from (20) to (30)",
        "begin; create table p3 (like p); insert into p3 values (21, 'c');"
            + " alter table p attach partition p3 default; commit",
        "create table q (like p) partition by range (id); create table q1 partition of q default;"
            + " insert into q values (21, 'c'); alter table p attach partition q default",
        "alter table p detach partition p1; delete from p1;"
            + " alter table p attach partition p1 for values from (0) to (10)",
        "alter table p1 set unlogged; insert into p values (2, 'c'); alter table p1 set logged",
        "create unlogged table p3 partition of p default; insert into p values (21, 'c'); alter table p3 set logged"
      })
  void rowsThatAPartitionBringsOrLosesAreNeverMissed(String ddl) {
    from.sql(PARTITIONED);
    history().into("h_{_table}").run();
    afterSnapshot(this::capture, ddl);
    assertSameRows("p");
    assertThat(refusedCapture(history().into("h_{_table}"))).hasMessageContaining("--table p.");
  }

  @Test
  void newColumnsAndTablesArriveWhileItFollows() {
    Run run = follow(capture());
    awaitSame(run, "t");
    from.sql("alter table t add c int default 4");
    awaitSame(run, "t");
    from.sql("create table u (id int primary key); insert into u values (1)");
    awaitSame(run, "u");
    from.sql("insert into u values (2); insert into t values (2, 'b')");
    awaitSame(run, "u");
    awaitSame(run, "t");
    run.stop();
    assertThat(run.await().error()).isEmpty();
    assertThat(run.await().rowsWritten()).isEqualTo(4);
  }

  @Test
  void aNewTableWaitsForItsKeyWithoutStoppingTheOthers() {
    Run run = follow(capture());
    awaitSame(run, "t");
    from.sql("create table u as select 1 id");
    awaitWhile(run, () -> run.progress().warnings().toString().contains("the new table u"));
    from.sql("alter table u add primary key (id)");
    awaitSame(run, "u");
  }

  @Test
  void aGeneratedColumnThatBecomesPlainBringsItsValues() {
    afterSnapshot(
        this::capture,
        "alter table t add g int generated always as (id * 2) stored; alter table t alter g drop expression");

    assertSameRows("t");
  }

  @Test
  void tablesThatSwapNamesAreCopiedAfreshWhileItFollows() {
    from.sql("create table u (like t including all); insert into u values (2, 'b')");
    Run run = follow(capture());
    awaitSame(run, "t");
    from.sql(
        "begin; alter table t rename to x; alter table u rename to t; alter table x rename to u; commit");

    awaitSame(run, "t");
    awaitSame(run, "u");
  }

  @Test
  void aFreshCopyThatIsCutOffStartsOver() {
    capture().run();
    from.sql("alter table t add c serial");
    to.sql("alter table t add constraint never check (id < 0) not valid");
    assertThat(refusedCapture(capture())).hasMessageContaining("never");

    to.sql("alter table t drop constraint never");
    capture().run();
    assertSameRows("t");
  }

  @Test
  void aPartitionThatIsCreatedAsOneNeedsNoNewSnapshot() {
    from.sql(
        PARTITIONED
            + "alter table p alter v set default 'v'; create table q (like p) partition by range (id);"
            + "alter table p attach partition q for values from (30) to (40)");

    Report report =
        afterSnapshot(
            this::history,
            """
            create table p3 partition of p for values from (20) to (30);
            create table q1 partition of q default; insert into p values (21), (31);
            vacuum (full, freeze) pg_inherits, pg_type""");

    assertThat(report.rowsWritten()).isEqualTo(2);
  }

  @Test
  void theNewPartitionsOfATableWithoutAKeyAreWarnedOf() {
    from.sql("create table p (a int) partition by list (a)");

    assertThat(capture().run().warnings().toString()).contains("new partition of p");
  }

  @Test
  void aDetachedPartitionGetsItsOwnChanges() throws SQLException {
    from.sql(PARTITIONED);
    capture().run();
    from.sql("delete from p1; alter table p detach partition p1");
    Run run;
    try (Connection writer = hold(from, "select txid_current()")) {
      run = follow(capture());
      // It is published by now, and its snapshot waits for the writer.
      await(from, "exists (select from pg_locks where not granted)");
      from.sql("insert into p1 values (2, 'c')");
      writer.rollback();
    }
    awaitSame(run, "p1");
    from.sql("insert into p1 values (3, 'd')");

    awaitSame(run, "p1");
    assertSameRows("p");
  }

  @Test
  void aTableThatBecomesAPartitionSendsItsChangesToItsParent() {
    from.sql(PARTITIONED + "create table p3 (like p including all)");
    Run run = follow(capture());
    awaitSame(run, "p");
    from.sql("alter table p attach partition p3 default");
    awaitWhile(run, () -> run.progress().warnings().toString().contains("p afresh"));
    from.sql("insert into p values (21, 'c')");

    awaitSame(run, "p");
  }
}
