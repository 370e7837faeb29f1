package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Repair;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.PyIceberg;
import dev.outfall.fixtures.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Damage to a copy, which {@code verify --repair} lists and mends. */
class RepairTest extends CommandCase {
  private static final String ROWS =
      """
      create table t (id int primary key, v varchar(20), n int);
      insert into t with recursive c (i) as (select 1 union all select i + 1 from c where i < 200)
        select i, 'v' || i, i from c""";
  private static final String DAMAGE =
      """
      delete from t where id in (3, 4); update t set v = 'wrong' where id = 5;
      insert into t values (900, 'extra', 0)""";
  private static final String ALL = "select * from t order by id";

  private Database source() {
    Database from = Database.sqlite(folder.resolve("from.db"));
    from.sql(ROWS);
    return from;
  }

  private Database destination(String kind) {
    Path file = folder.resolve("to.duckdb");
    return switch (kind) {
      case "mysql" ->
          Database.of(
              MysqlServer.shared(MysqlServer.Flavour.MARIADB).newDatabase().as(User.WRITER));
      case "duckdb" ->
          new Database(
              "duckdb:" + file, sql -> DuckDb.sql("attach '" + file + "' as d; use d; " + sql));
      default -> Database.Kind.valueOf(kind.toUpperCase(Locale.ROOT)).create(folder);
    };
  }

  @ParameterizedTest
  @ValueSource(strings = {"sqlite", "postgresql", "mysql", "duckdb"})
  void justTheRowsThatDifferAreListedAndMended(String kind) throws Exception {
    Database from = source();
    Database to = destination(kind);
    outfall("run", from.address(), to.address());
    to.sql(DAMAGE);

    Result result =
        outfall("verify", from.address(), to.address(), "--repair", "--differences", "d.ndjson");

    assertThat(result.out())
        .as(result.err())
        .contains("Mended t: 2 inserted, 1 updated, 1 deleted.", "No difference in 200 rows");
    assertThat(result.exitCode()).isZero();
    assertThat(to.sql(ALL)).isEqualTo(from.sql(ALL));
    assertThat(Files.readAllLines(folder.resolve("d.ndjson")))
        .map(line -> json(line, "kind", "key.id", "columns[0].destination"))
        .containsExactlyInAnyOrder("missing|3|", "missing|4|", "changed|5|wrong", "extra|900|");
  }

  @Test
  void icebergIsMendedToo() throws Exception {
    Database from = source();
    outfall("run", from.address(), "iceberg:lake");
    from.sql(DAMAGE);

    Result result = outfall("verify", from.address(), "iceberg:lake", "--repair", "--json");

    assertThat(json(result.out(), "status", "repaired[0].inserted", "repaired[0].deleted"))
        .isEqualTo("same|1|2");
    assertThat(PyIceberg.sql(folder.resolve("lake"), "select * from [t] order by id"))
        .isEqualTo(from.sql(ALL));
  }

  @Test
  void moreDifferencesThanMemoryHoldsAreAllListedAndMended() throws Exception {
    Database from = Database.sqlite(folder.resolve("from.db"));
    from.sql(
        "create table t (id integer primary key, v); insert into t select value, 1 from generate_series(1, 210000)");
    outfall("run", from.address(), "sqlite:to.db");
    sql("to.db", "update t set v = 2 where id > 7");

    Result result =
        outfall("verify", from.address(), "sqlite:to.db", "--differences", "d", "--repair");

    assertThat(result.out())
        .as(result.err())
        .contains("Replaced t, which had 0 missing, 209,993 changed");
    assertThat(Files.readAllLines(folder.resolve("d")).stream().distinct().count())
        .isEqualTo(209_993);
    assertThat(sql("to.db", "select count(*), sum(v) from t")).isEqualTo("210000|210000");
  }

  @Test
  void aTableWithoutAKeyIsReplaced() throws Exception {
    sql("from.db", "create table t (v); insert into t values (1), (1), (2), (3), (4)");
    outfall("run", "sqlite:from.db", "sqlite:to.db");
    sql("to.db", "insert into t values (1); delete from t where v = 2");

    assertThat(outfall("verify", "sqlite:from.db", "sqlite:to.db", "--repair").out())
        .contains("Replaced t", "No difference");
    assertThat(sql("to.db", "select group_concat(v) from (select v from t order by v)"))
        .isEqualTo("1,1,2,3,4");

    sql("to.db", "alter table t add note default 'mine'; delete from t where v = 2");
    assertThat(outfall("verify", "sqlite:from.db", "sqlite:to.db", "--repair").err())
        .contains("would lose the values of \"note\"");
  }

  @Test
  void anEmptySourceDeletesNothingUntilTheAdviceIsTaken() throws Exception {
    Database from = source();
    outfall("run", from.address(), "sqlite:to.db");
    from.sql("delete from t where id > 50; update t set v = 'new' where id = 1");

    Result refused = outfall("verify", from.address(), "sqlite:to.db", "--repair");

    assertThat(refused.exitCode()).isEqualTo(1);
    assertThat(refused.err()).contains("150 of its 200 rows", "--max-deleted 75");
    assertThat(sql("to.db", "select count(*), min(v) from t")).isEqualTo("200|v1");
    outfall("verify", from.address(), "sqlite:to.db", "--repair", "--max-deleted", "75");
    assertThat(sql("to.db", ALL)).isEqualTo(from.sql(ALL));
  }

  @ParameterizedTest
  @ValueSource(strings = {"append", "upsert"})
  void theRowsOfAnotherFullReadStayUnlessTheyAreToGo(String mode) throws Exception {
    Database from = source();
    Database to = destination("sqlite");
    Database other = otherSource();
    outfall("run", from.address(), to.address());
    outfall("run", other.address(), to.address(), "--write", mode);
    to.sql("update t set v = 'wrong' where id = 5");

    assertThat(outfall("verify", from.address(), to.address(), "--repair").err())
        .contains("more than one pipeline", "1 of its 201 rows", "--write upsert");
    outfall("run", from.address(), to.address(), "--write", "upsert");
    assertThat(outfall("verify", from.address(), to.address(), "--repair").err())
        .contains("--max-deleted 1.");
    assertThat(to.sql("select group_concat(v) from t where id in (5, 900)")).isEqualTo("v5,other");

    outfall("verify", from.address(), to.address(), "--repair", "--max-deleted", "1");
    assertThat(to.sql(ALL)).isEqualTo(from.sql(ALL));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aTableThatWasDroppedOrReplacedHasOneSourceAgain(boolean dropped) throws Exception {
    Database from = source();
    Database to = destination("sqlite");
    outfall("run", from.address(), to.address());
    outfall("run", otherSource().address(), to.address(), "--write", "append");
    if (dropped) {
      to.sql("drop table t");
    }
    outfall("run", from.address(), to.address(), "--write", dropped ? "append" : "replace");
    to.sql(DAMAGE);

    assertThat(outfall("verify", from.address(), to.address(), "--repair").out())
        .contains("1 deleted");
    assertThat(to.sql(ALL)).isEqualTo(from.sql(ALL));
  }

  private Database otherSource() {
    Database other = Database.sqlite(folder.resolve("other.db"));
    other.sql(
        "create table t (id int primary key, v varchar(20), n int); insert into t values (900, 'other', 0)");
    return other;
  }

  @Test
  void rowsAreMendedThroughTransformsAndRouting() throws Exception {
    Database from = source();
    from.sql("update t set n = id % 2");
    Supplier<Pipeline> pipeline =
        () ->
            Pipeline.from(from.address())
                .to("sqlite:" + folder.resolve("to.db"))
                .into("t{n}")
                .maskKey("k")
                .mask("v")
                .rename("id", "number")
                .where("id <= 100");
    pipeline.get().run();
    String all = "select * from t0 union all select * from t1 order by 1";
    String before = sql("to.db", all);
    // The extra row says that it belongs in t1, where a right row has its key.
    sql(
        "to.db",
        "update t1 set v = 'x' where number = 1; delete from t0 where number = 2; insert into t0 values (7, 'y', 1), (150, 'z', 0)");

    assertThat(pipeline.get().repair().after().isSame()).isTrue();
    assertThat(sql("to.db", all)).isEqualTo(before);
    assertThat(pipeline.get().verify().notCompared())
        .containsExactly("any table t{n} that none of the source's rows go to");
  }

  @Test
  void aNewerVersionIsNotWrittenOver() throws Exception {
    Database from = source();
    String[] flags = {
      "verify",
      from.address(),
      "sqlite:to.db",
      "--write",
      "upsert",
      "--version-column",
      "n",
      "--repair"
    };
    outfall("run", from.address(), "sqlite:to.db");
    sql(
        "to.db",
        "update t set v = 'newer', n = 99 where id = 1; update t set v = 'older', n = 0 where id = 2; insert into t values (900, 'extra', 5)");

    Result result = outfall(flags);

    assertThat(result.exitCode()).isEqualTo(3);
    assertThat(result.out()).contains("0 inserted, 1 updated, 1 deleted", "changed id=1");
    assertThat(sql("to.db", "select v from t where id <= 2 or id = 900")).isEqualTo("newer\nv2");
  }

  @Test
  void softDeletesAndDeadLettersAreNoDrift() {
    Database from = source();
    from.sql("alter table t add gone int");
    Database to = Database.Kind.POSTGRESQL.create(folder);
    Supplier<Pipeline> pipeline =
        () ->
            Pipeline.from(from.address())
                .to(to.address())
                .read(ReadMode.INCREMENTAL)
                .cursor("n")
                .deletedColumn("gone")
                .softDelete()
                .cast("v", "int32")
                .deadLetter(folder + "/bad.ndjson");
    from.sql("update t set v = id");
    pipeline.get().run();
    to.sql("alter table t add check (v < 1000)");
    from.sql(
        """
        update t set gone = 1, n = 300 where id = 1; update t set v = 'text', n = 301 where id = 2;
        update t set v = 5000, n = 302 where id = 3""");
    assertThat(pipeline.get().run().rowsRejected()).isEqualTo(2);
    from.sql("delete from t where id = 4");

    Repair repair = pipeline.get().repair();

    assertThat(repair.after().isSame()).isTrue();
    assertThat(repair.after().notCompared()).contains("2 rows of t that are bad rows");
    assertThat(repair.tables())
        .extracting(Repair.Table::updated, Repair.Table::deleted)
        .containsExactly(tuple(0L, 1L));
    assertThat(to.sql("select v, _deleted_at is not null from t where id <= 4 order by id"))
        .isEqualTo("1|t\n2|f\n3|f\n4|t");
    assertThat(folder.resolve("bad.ndjson")).content().hasLineCount(2);
  }

  @Test
  void anArchiveOfDroppedPartitionsStays() throws Exception {
    PostgresServer.Database source = PostgresServer.shared().newDatabase().as(User.REPLICATOR);
    source.sql(
        """
        create table t (id int primary key, v int) partition by range (id);
        create table t1 partition of t for values from (0) to (3);
        create table t2 partition of t for values from (3) to (99);
        insert into t select i, i from generate_series(1, 20) i""");
    Supplier<Pipeline> pipeline =
        () -> Pipeline.from(source.url()).to("sqlite:" + folder + "/to.db").read(ReadMode.CDC);
    pipeline.get().run();
    source.sql("drop table t1");
    pipeline.get().sourceOption("dropped-partitions", "keep").run();
    sql("to.db", "delete from t where id = 9");

    Repair repair = pipeline.get().repair();

    assertThat(repair.after().notCompared()).singleElement().asString().contains("2 rows of t");
    assertThat(sql("to.db", "select count(*) from t")).isEqualTo("20");
    assertThatThrownBy(pipeline.get().table("t")::resyncTables)
        .hasMessageContaining("only the destination has kept");
    pipeline.get().reset(true);
  }

  @Test
  void aRepairNeedsTheFlagsOfThePipelineThatWritesThere() throws Exception {
    Database from = source();
    String[] run = {from.address(), "sqlite:to.db", "--read", "incremental", "--cursor", "id"};
    Function<String, String[]> command =
        words -> Stream.concat(Stream.of(words.split(" ")), Stream.of(run)).toArray(String[]::new);
    outfall(command.apply("run --exclude v"));
    sql("to.db", "delete from t where id = 1");

    assertThat(outfall("verify", from.address(), "sqlite:to.db", "--repair").err())
        .contains("writes there");
    assertThat(outfall(command.apply("verify --repair")).err()).contains("hides the column \"v\"");
    assertThat(outfall(command.apply("resync --table t")).err()).contains("hides the column \"v\"");
    assertThat(outfall(command.apply("resync --table t --exclude v")).out())
        .contains("Copied t afresh");
    assertThat(sql("to.db", "select * from t where id < 3")).isEqualTo("1|1\n2|2");
  }

  @Test
  void softDeletedRowsOutlastAMendingThatLacksTheFlag() throws Exception {
    Database from = source();
    from.sql("alter table t add gone int");
    String pipeline =
        " " + from.address() + " sqlite:to.db --read incremental --cursor n --deleted-column gone";
    outfall(("run" + pipeline + " --soft-delete").split(" "));
    from.sql("update t set gone = 1, n = 300 where id = 1");
    outfall(("run" + pipeline + " --soft-delete").split(" "));

    for (String command : List.of("verify --repair", "resync --table t")) {
      assertThat(outfall((command + pipeline).split(" ")).err()).contains("--soft-delete");
    }
    assertThat(sql("to.db", "select count(*), count(_deleted_at) from t")).isEqualTo("200|1");
  }

  @Test
  void whatTheSqlAfterARunHasBlankedStaysBlank() throws Exception {
    String from = source().address();
    String blank = "UPDATE main.\"t\" SET v = NULL";
    outfall("run", from, "sqlite:to.db", "--after", blank);

    for (String after :
        List.of(
            blank,
            "CALL blank()",
            "ANALYZE; UPDATE a_view SET v = NULL",
            "BEGIN blank(); END",
            "SELECT blank()")) {
      assertThat(outfall("verify", from, "sqlite:to.db", "--repair", "--after", after).err())
          .contains("would undo");
    }
    assertThat(outfall("verify", from, "sqlite:to.db", "--repair", "--limit", "190").err())
        .contains("--limit may choose other rows");
    assertThat(outfall("verify", from, "sqlite:to.db", "--repair").err())
        .contains("its last run had --after");
    Pipeline follower = shaped("state", "").read(ReadMode.INCREMENTAL).cursor("id").follow();
    assertThatThrownBy(follower.set("audit", "1h").set("after", blank)::start)
        .hasMessageContaining("would undo");
    assertThat(sql("to.db", "select count(v) from t")).isEqualTo("0");

    String harmless = "-- for reports\nCREATE INDEX i ON t (v); analyze;";
    outfall("run", from, "sqlite:to.db", "--write", "replace", "--after", harmless);
    sql("to.db", blank);
    assertThat(outfall("verify", from, "sqlite:to.db", "--repair", "--after", harmless).out())
        .contains("200 updated");
  }

  private Pipeline shaped(String state, String flag) {
    Pipeline pipeline =
        Pipeline.from("sqlite:" + folder.resolve("from.db"))
            .to("sqlite:" + folder.resolve("to.db"))
            .state(folder.resolve(state))
            .maskKey("k");
    return switch (flag) {
      case "--mask v" -> pipeline.mask("v");
      case "--mask rare" -> pipeline.mask("rare=null");
      case "--exclude v" -> pipeline.exclude("v");
      case "--select id" -> pipeline.select("id", "n");
      case "--rename v" -> pipeline.rename("v", "w");
      case "--cast n" -> pipeline.cast("n", "text");
      case "--add v" -> pipeline.add("v", "if(id = 9, 'hidden', v)");
      case "--where" -> pipeline.where("rare is null");
      case "--limit" -> pipeline.limit(199);
      case "--deleted-column rare" -> pipeline.deletedColumn("rare");
      default -> pipeline;
    };
  }

  @ParameterizedTest
  @CsvSource({
    "--mask v, '200 of the 200 values of \"v\"'",
    "--mask rare, '1 of the 1 values of \"rare\"'",
    "--exclude v, '\"v\"'",
    "--select id, nothing records",
    "--rename v, '\"v\"'",
    "--where, '\"rare\"'",
    "--cast n,",
    "--add v,",
    "--limit,"
  })
  void aRepairOfAFullReadBringsNothingThatTheRunKeptBack(String flag, @Nullable String evidence) {
    source().sql("alter table t add rare text; update t set rare = 'secret' where id = 7");
    shaped("state", flag).run();
    sql("to.db", "delete from t where id = 3");
    String before = sql("to.db", ALL);

    assertThatThrownBy(shaped("state", "")::repair).hasMessageContaining("last run had " + flag);
    if (evidence != null) {
      assertThatThrownBy(shaped("elsewhere", "")::repair).hasMessageContaining(evidence);
      assertThat(sql("to.db", ALL)).isEqualTo(before);
      assertThat(shaped("elsewhere", flag).repair().after().isSame()).isTrue();
    }
  }

  @Test
  void aMaskedTableWithoutAKeyIsNotReplacedUnderAnotherSecretOrNone() {
    sql("from.db", "create table t (v); insert into t values ('a'), ('b')");
    shaped("state", "--mask v").run();

    assertThatThrownBy(shaped("state", "--mask v").maskKey("other")::repair)
        .hasMessageContaining("another OUTFALL_MASK_KEY");
    assertThatThrownBy(shaped("elsewhere", "").maxDeleted(100)::repair)
        .hasMessageContaining("2 of the 2 values");
    assertThat(sql("to.db", "select min(length(v)) from t")).isEqualTo("64");
  }

  @ParameterizedTest
  @ValueSource(strings = {"--rename v", "--cast n", "--deleted-column rare"})
  void aCheckpointHoldsARepairAndAResyncToTheFlagsOfItsRun(String flag) {
    source().sql("alter table t add rare text; update t set rare = 'secret' where id = 7");
    Function<String, Pipeline> polled =
        flags -> shaped("state", flags).read(ReadMode.INCREMENTAL).cursor("id");
    polled.apply(flag).run();
    sql("to.db", "delete from t where id = 3");

    assertThatThrownBy(polled.apply("")::repair).hasMessageContaining("last run had " + flag);
    assertThatThrownBy(polled.apply("").table("t")::resyncTables).hasMessageContaining(flag);
    assertThat(polled.apply(flag).repair().tables())
        .extracting(Repair.Table::inserted, Repair.Table::updated)
        .containsExactly(tuple(1L, 0L));
  }

  @Test
  void aResyncOfOneTableShowsNoHiddenColumnOfAnother() {
    source().sql("create table u (id int primary key); insert into u values (1)");
    Function<String, Pipeline> polled =
        flags -> shaped("state", flags).read(ReadMode.INCREMENTAL).cursor("id");
    polled.apply("--exclude v").run();
    sql("from.db", "insert into t values (201, 'secret', 0)");

    assertThatThrownBy(polled.apply("").table("u")::resyncTables)
        .hasMessageContaining("hides the column \"v\"");
    polled.apply("--exclude v").table("u").resyncTables();
    assertThat(sql("to.db", "select * from t where id = 201")).isEqualTo("201|0");
  }

  @Test
  void theDifferencesNeverTakeThePlaceOfAnEnd() throws Exception {
    file("t.csv", "id\n1\n");
    outfall("run", "t.csv", "sqlite:to.db");

    assertThat(outfall("verify", "t.csv", "sqlite:to.db", "--differences", "./t.csv").exitCode())
        .isEqualTo(2);
    assertThat(folder.resolve("t.csv")).hasContent("id\n1\n");
  }
}
