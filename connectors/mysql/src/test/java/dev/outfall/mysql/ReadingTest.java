package dev.outfall.mysql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.fixtures.User;
import dev.outfall.mysql.client.MysqlSession;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReadingTest extends SourceCase {

  @Test
  void partsOfSeveralTablesShowOneMomentWhileWritersGoOn() throws Exception {
    from.sql(
        """
        create table a (id bigint unsigned primary key, n int) stats_persistent 1 stats_sample_pages 9999;
        create table b (k varchar(20) character set latin1 primary key, n int) stats_persistent 1 stats_sample_pages 9999;
        insert into a select 18446744073709551615 - i, 0 from (%1$s) n;
        insert into b select concat(elt(i %% 4 + 1, 'a', 'B', 'é', 'Z'), i), 0 from (%1$s) n;
        analyze table a, b"""
            .formatted(numbers(120_000)));
    try (Source source =
        new MysqlSourceFactory()
            .create(new Address(from.address()), Options.of(List.of(), Map.of()))) {
      assertThat(source.open(new SourceContext(Selection.ALL, 3, warnings::add)))
          .allSatisfy(table -> assertThat(table.split()).hasSizeGreaterThan(1));
    }
    AtomicBoolean done = new AtomicBoolean();
    CompletableFuture<Void> writer =
        CompletableFuture.runAsync(
            () -> {
              try (MysqlSession session = bystander()) {
                for (int i = 0; !done.get(); i++) {
                  session.execute("begin");
                  session.execute(
                      "update a set n = n + 1 where id = 18446744073709551614 - "
                          + i * 7_919L % 120_000);
                  session.execute(
                      "update b set n = n - 1 where k in ('a4', 'Z3') order by k "
                          + (i % 2 == 0 ? "desc" : "")
                          + " limit 1");
                  session.execute("commit");
                }
              }
            });
    try {
      copy().run();
    } finally {
      done.set(true);
      writer.get();
    }
    assertThat(
            copied(
                "select count(*), (select count(*) from b), sum(n) + (select sum(n) from b) from a"))
        .isEqualTo("120000\t120000\t0");

    try (MysqlSession open = bystander()) {
      open.execute("begin");
      open.execute("delete from a limit 1");
      copy(from.address(), "second.db").table("a").run();
    }
    assertThat(read("second.db", "select count(*) from a")).isEqualTo("120000");
    assertThat(warnings).anyMatch(warning -> warning.contains("Reading on one connection"));
  }

  @Test
  void namesMayHoldAnythingAndViewsAreReadOnlyByName() {
    from.sql(
        """
        create table `a "b`` ?` (`select` int primary key, `x'y` int, `é` text);
        insert into `a "b`` ?` values (1, 2, 'x'), (2, 3, 'y');
        create view v as select `select` + 1 as n from `a "b`` ?`;
        create table parts (id int primary key) partition by hash (id) partitions 3;
        insert into parts values (1), (2), (3)""");
    copy().run();
    assertThat(
            copied(
                "select name from sqlite_schema where type = 'table' and name not like '\\_%' escape '\\' order by 1"))
        .isEqualTo("a \"b` ?\nparts");
    assertThat(copied("select * from [a \"b` ?]; select count(*) from parts"))
        .isEqualTo("1\t2\tx\n2\t3\ty\n3");
    copy().table("v").run();
    assertSame("select * from v");
    copy().table("a*").into("narrow").select("é").where("\"x'y\" > 2").run();
    assertThat(copied("select * from narrow")).isEqualTo("y");
  }

  @Test
  void aQueryMeansWhatItDoesInTheClientAndCannotWrite() {
    from.sql(
        """
        create table t (id int primary key, s varchar(9) character set latin1, d decimal(6,2));
        insert into t values (1, 'é', 1.25), (2, 's', 2.5);
        delimiter //
        create function wipe() returns int deterministic begin delete from t; return 1; end //""");
    String query =
        "select s, \"s\" as word, 'it\\'s' as quoted, d * 3 as more, null as nothing, sec_to_time(id) as span from t order by id desc";
    copy().query(query + "; ").run();
    assertThat(copied("select s, word, quoted, printf('%.2f', more), \"nothing\", span from query"))
        .isEqualTo(from.sql(query));
    // A user whom the server would let write.
    from = from.as(User.ADMIN);
    refused(copy().query("select wipe()").into("other"));
    assertThat(refused(copy().query("delete from t").into("other")))
        .hasMessageContaining("Give one SELECT");
    assertThat(from.sql("select count(*) from t")).isEqualTo("2");
  }

  @Test
  void aCursorOfAnyTypeReadsEachRowOnceThroughTiesAndWidening() {
    Map<String, List<String>> cursors = new LinkedHashMap<>();
    cursors.put("bigint unsigned", List.of("18446744073709551613", "18446744073709551614", "~0"));
    cursors.put("decimal(30,10)", List.of("-1e-10", "0", "12345678901234567890.0000000001"));
    cursors.put("float", List.of("0.1", "0.7", "1e30"));
    cursors.put(
        "timestamp(6) null",
        List.of("'2024-11-03 05:30:00'", "'2024-11-03 06:30:00.000001'", "'2025-01-01'"));
    cursors.put("time", List.of("'-01:00:00'", "'99:00:00'", "'100:00:00'"));
    cursors.put("varchar(5) collate utf8mb4_general_ci", List.of("'a'", "'B''\\\\'", "'é'"));
    List<List<String>> values = List.copyOf(cursors.values());
    List<String> types = List.copyOf(cursors.keySet());
    IntFunction<String> insert =
        step ->
            IntStream.range(0, types.size())
                .mapToObj(
                    i ->
                        "insert into t%d values (%s, %d);"
                            .formatted(i, values.get(i).get(step), step))
                .collect(joining());
    Supplier<Pipeline> poll =
        () -> copy().read(ReadMode.INCREMENTAL).cursor("c").write(WriteMode.APPEND);
    from.sql(
        IntStream.range(0, types.size())
                .mapToObj(
                    i ->
                        "create table t%1$d (c %2$s, n smallint); insert into t%1$d values (null, 9);"
                            .formatted(i, types.get(i)))
                .collect(joining())
            + insert.apply(0)
            + insert.apply(1));
    assertThat(poll.get().run().rowsWritten()).isEqualTo(3L * types.size());
    from.sql("alter table t0 modify n bigint;" + insert.apply(1) + insert.apply(2));
    assertThat(poll.get().run().rowsWritten()).isEqualTo(2L * types.size());
    assertThat(poll.get().run().rowsWritten()).isZero();
    IntStream.range(0, types.size())
        .forEach(i -> assertSame("select n from t" + i + " order by n"));
  }

  @Test
  void aZeroDateInTheCursorArrivesOnce() {
    from.sql(
        "set sql_mode = ''; create table t (n int, c datetime not null); insert into t values (1, 0), (2, '2024-01-01')");
    Supplier<Pipeline> poll =
        () ->
            copy()
                .sourceOption("zero-dates", "null")
                .read(ReadMode.INCREMENTAL)
                .cursor("c")
                .write(WriteMode.APPEND);
    poll.get().run();
    poll.get().run();
    from.sql("insert into t values (3, '2024-01-02')");
    poll.get().run();

    assertSame("select n from t order by n");
  }

  @Test
  void anEnumIsNoCursorEvenIfTheCatalogCannotSpellIt() {
    from.sql("create table t (c enum('yes', 'why?')); insert into t values (1), (2)");

    assertThatThrownBy(copy().read(ReadMode.INCREMENTAL).cursor("c").write(WriteMode.APPEND)::run)
        .hasMessageContaining("is not a number, a time or text");
  }

  @Test
  void anEnumIsNoCursorEvenInAQuery() {
    from.sql(
        "create table t (c enum('low', 'medium', 'high')); insert into t values (1), (2), (3)");
    Pipeline poll =
        copy()
            .query("select c from t")
            .into("t")
            .read(ReadMode.INCREMENTAL)
            .cursor("c")
            .write(WriteMode.APPEND);

    assertThatThrownBy(poll::run).hasMessageContaining("is not a number, a time or text");
  }

  @Test
  void anEnumIsNoVersionInAQueryUnlessItIsCastToText() {
    from.sql(
        "create table t (id int, c enum('low', 'high')); insert into t values (1, 'high'), (1, 'low')");
    Pipeline upsert =
        copy()
            .query("select * from t")
            .into("t")
            .write(WriteMode.UPSERT)
            .key("id")
            .versionColumn("c");

    assertThatThrownBy(upsert::run).hasMessageContainingAll("type enum", "--cast c=text");
    upsert.set("cast", "c=text").run();
    assertThat(copied("select c from t")).isEqualTo("low");
  }

  @Test
  void anEnumIsNoVersionEvenIfTheCatalogCannotSpellIt() {
    from.sql(
        "create table t (id int primary key, c enum('yes', 'why?')); insert into t values (1, 2)");
    Pipeline upsert = copy().write(WriteMode.UPSERT).versionColumn("c");

    assertThatThrownBy(upsert::run).hasMessageContainingAll("type enum", "--cast c=text");
    upsert.set("cast", "c=text").run();
    assertThat(copied("select c from t")).isEqualTo("why?");
  }

  @Test
  void aRowThatCommitsLateStillArrives() {
    from.sql("create table t (id int auto_increment primary key)");
    Supplier<Pipeline> poll =
        () -> copy().read(ReadMode.INCREMENTAL).cursor("id").write(WriteMode.APPEND);
    try (MysqlSession late = bystander()) {
      late.execute("begin");
      late.execute("insert into t values ()");
      from.sql("insert into t values (), ()");
      assertThat(poll.get().run().rowsWritten()).isEqualTo(2);
      late.execute("commit");
    }
    assertThat(poll.get().run().rowsWritten()).isEqualTo(1);
    assertSame("select * from t order by id");
  }

  @Test
  void aLateRowArrivesThoughTheServersListOfTransactionsIsOld() {
    from.sql("create table t (id int auto_increment primary key)");
    Supplier<Pipeline> poll =
        () ->
            copy()
                .read(ReadMode.INCREMENTAL)
                .cursor("id")
                .sourceOption("late-rows", "1")
                .write(WriteMode.APPEND);
    AtomicBoolean done = new AtomicBoolean();
    try (MysqlSession late = bystander();
        MysqlSession monitor = bystander()) {
      // While it is read all the time, the server does not make it anew.
      Runnable look = () -> monitor.count("information_schema.innodb_trx");
      look.run();
      CompletableFuture<Void> looking =
          CompletableFuture.runAsync(
              () -> {
                while (!done.get()) {
                  look.run();
                }
              });
      try {
        late.execute("begin");
        late.execute("insert into t values ()");
        from.sql("insert into t values (), (), (), (), (), ()");
        poll.get().run();
      } finally {
        done.set(true);
        looking.join();
      }
      from.sql("insert into t values (), (), ()");
      poll.get().run();
      late.execute("commit");
    }
    poll.get().run();

    assertSame("select * from t order by id");
  }
}
