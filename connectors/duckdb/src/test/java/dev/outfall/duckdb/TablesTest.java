package dev.outfall.duckdb;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.MemorySink;
import java.nio.file.Path;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Values and tables as DuckDB's users have them. */
class TablesTest extends DuckdbCase {
  private static final String EVERY_TYPE =
      """
      create schema "a b"; create table "a b"."order ""x""\" (
        id utinyint primary key, big hugeint, u ubigint, d date, ts timestamp, ns timestamp_ns,
        tz timestamptz, t time, ttz timetz, i interval, e enum('a', 'b,'')'), bits bit, j json,
        list varchar[], s struct(a int, "b c" blob), m map(varchar, double), "select" uuid, f float);
      insert into "a b"."order ""x""\" values
        (255, -170141183460469231731687303715884105728, 18446744073709551615, '-infinity', '-infinity',
         '2024-01-01 00:00:00.000001', 'infinity', '24:00:00', '01:02:03+04', '1 month 2 days 3 us', 'b,'')',
         '0101', '{"a":  1e999}', ['', null, 'NULL', 'a, ''b'' ]', ' x\\'], {a: 1, 'b c': '\\x00'::blob},
         map {'k=': 'nan'::double}, '00112233-4455-6677-8899-aabbccddeeff', '-0.0'),
        (0, null, null, '0044-03-15 (BC)', 'infinity', null, '-infinity', null, null, null, null, null, null, [], null, null, null, 'nan')
      """;

  private Path in() {
    return folder.resolve("in.duckdb");
  }

  private Pipeline copy() {
    return Pipeline.from("duckdb:" + in()).to(address());
  }

  @Test
  void everyTypeIsCopiedAsItIs() {
    sql(in(), EVERY_TYPE);
    copy().run();
    String all =
        "select data_type, is_nullable from duckdb_columns() where not internal; select columns(*)::varchar from \"a b\".\"order \"\"x\"\"\" order by id";
    assertThat(sql(all)).isEqualTo(sql(in(), all));
    assertThat(copy().verify().isSame()).isTrue();
    sql("update \"a b\".\"order \"\"x\"\"\" set list = ['']");
    assertThat(copy().verify().changed()).isEqualTo(2);
  }

  @Test
  void negativeInfinityKeepsItsMeaningOnTheWayOut() {
    sql(in(), "create table t as select '-infinity'::date d, '-infinity'::timestamptz z");
    MemorySink sink = new MemorySink();
    Pipeline.from("duckdb:" + in()).cast("d", "text").cast("z", "text").to(sink).run();
    assertThat(sink.rows("t")).containsExactly(List.of("-infinity", "-infinity"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "tinyint | 127 | 128",
        "ubigint | 1 | -1",
        "hugeint | 1 | 1.5",
        "decimal(4,1) | 1.5 | 1.55",
        "timestamp_s | timestamp '2024-01-01 00:00:01' | timestamp '2024-01-01 00:00:01.5'",
        "timestamp_ns | timestamp '2024-01-01' | timestamp '2400-01-01'",
        "enum('a') | 'a' | 'A'",
        "int[] | '[1, 2]' | '[1.5]'",
        "varchar | null | 'a'::blob",
        "blob | null | 'YQ=='"
      })
  void aValueThatItsColumnWouldChangeIsABadRow(String type, String good, String bad) {
    sql(in(), "create table t as from (values (1, %s), (2, %s)) v(id, v)".formatted(good, bad));
    sql("create table t (id int, v " + type + ")");
    assertThatThrownBy(copy()::run).hasMessageContainingAll("row 2", "\"v\"");
    copy().skipBadRows().run();
    assertThat(sql("select id from t")).isEqualTo("1");
  }

  @Test
  void aSchemaThatIsNamedAsOneOfDuckdbsCatalogsIsRefusedAndInNobodysWay() {
    sql(in(), "create schema \"Temp\"; create table db.\"Temp\".t as select 1 id");
    sql("create schema \"temp\"");
    assertThatThrownBy(copy()::run).hasMessageContainingAll("DuckDB uses itself", "--into");
    copy().into("t").key("id").write(WriteMode.UPSERT).run();
    assertThat(sql("from t")).isEqualTo("1");
  }

  @Test
  void whatHasNoExactFormIsRefusedAtTheSource() {
    sql(
        in(),
        "create table j as select '[NaN]'::json j; create table n as select '2024-01-01 00:00:00.000000001'::timestamp_ns n");
    assertThatThrownBy(copy().table("j")::run).hasMessageContaining("[NaN], which is not JSON");
    assertThatThrownBy(copy().table("n")::run).hasMessageContaining("has nanoseconds");
    copy().query("select j::varchar j, n::varchar n from j, n; -- both").into("t").run();
    assertThat(sql("from t")).isEqualTo("[NaN]|2024-01-01 00:00:00.000000001");
  }

  @Test
  void anErrorLateInAQueryFailsTheRun() {
    sql(in(), "create table t as from range(2000000) r(id)");
    assertThatThrownBy(
            copy().query("select if(id = 1900000, error('late'), id) id from t").into("t")::run)
        .hasMessageContaining("late");
    assertThat(sql("select count(*) from duckdb_tables()")).isEqualTo("0");
  }

  @Test
  void aSequenceMovesPastTheValuesAndGeneratedColumnsAreLeftOut() {
    sql(in(), "create table t as select 500 id, 0 twice");
    sql(
        "create sequence s increment 3; create table t (id int default nextval('s'), twice int as (id * 2))");
    copy().run();
    assertThat(sql("insert into t default values; select twice, id > 500 from t order by id"))
        .matches("1000\\|false\n\\d+\\|true");
  }

  @Test
  void aTableFollowsItsSourceAndKeepsWhatHangsOnIt() {
    sql(
        in(),
        "create table t (id int primary key, \"a, b\" decimal(4,1) not null, gone int not null); insert into t values (1, 1.5, 1)");
    Pipeline poll = copy().read(ReadMode.INCREMENTAL).cursor("id").write(WriteMode.UPSERT);
    poll.run();
    sql(
        "create index i on t (\"a, b\"); comment on table t is 'it''s'; comment on column t.id is 'key'; create view v as from t");
    sql(
        in(),
        "create or replace table t (id bigint primary key, \"a, b\" decimal(6,2), more text); insert into t values (1, 1.5, null), (5000000000, null, 'x'), (2, 1000.25, '')");
    poll.run();
    assertThat(sql("select id, \"a, b\", gone, more from t order by id"))
        .isEqualTo("1|1.50|1|NULL\n2|1000.25|NULL|\n5000000000|NULL|NULL|x");
    assertThat(
            sql(
                "select index_name from duckdb_indexes(); select comment from duckdb_tables() where comment is not null; select comment from duckdb_columns() where comment is not null; select count(*) from v"))
        .isEqualTo("i\nit's\nkey\n3");
  }

  @ParameterizedTest
  @CsvSource({"bigint, 9007199254740993, double", "'decimal(9,2)', 1.50, bigint"})
  void followingAWiderSourceRoundsNoStoredValue(String stored, String value, String wider) {
    sql(in(), "create table t (id int primary key, v int); insert into t values (1, 1)");
    sql(
        "create table t (id int primary key, v %s); insert into t values (0, %s)"
            .formatted(stored, value));
    Pipeline poll = copy().read(ReadMode.INCREMENTAL).cursor("id").write(WriteMode.UPSERT);
    poll.run();
    sql(in(), "alter table t alter v type " + wider + "; insert into t values (2, 2)");

    poll.run();

    assertThat(sql("select v from t where id = 0; select count(*) from t"))
        .isEqualTo(value + "\n3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"union(a int, b varchar)", "union(a int, b varchar)[]"})
  void aUnionIsRefusedAsItWouldLoseItsTag(String type) {
    String value = type.endsWith("]") ? "[union_value(a := 1)]" : "union_value(a := 1)";
    sql(in(), "create table t (id int, u %s); insert into t values (1, %s)".formatted(type, value));

    assertThatThrownBy(copy()::run).hasMessageContaining("would lose their types");
    copy().exclude("u").run();
    copy().query("select to_json(u) as u from t").into("tagged").run();
    assertThat(sql("select id from t; select u from tagged"))
        .startsWith("1\n")
        .contains("{\"a\":1}");
  }

  @Test
  void sqlThatLeavesItsTransactionOpenIsCommitted() {
    sql(in(), "create table t as from range(3) r(id)");

    copy().after("begin; delete from t where id = 1").after("delete from t where id = 2").run();

    assertThat(sql("select id from t")).isEqualTo("0");
  }

  @Test
  void anEnumIsNoCursor() {
    sql(
        in(),
        "create type level as enum ('low', 'medium', 'high'); create table t (c level); insert into t values ('low'), ('medium'), ('high')");

    assertThatThrownBy(copy().read(ReadMode.INCREMENTAL).cursor("c").write(WriteMode.APPEND)::run)
        .hasMessageContaining("is not a number, a time or text");
  }

  @Test
  void aCursorUnderACollationReadsEachRowOnce() {
    sql(in(), "create table t (c varchar collate nocase); insert into t values ('a'), ('B')");
    Pipeline poll = copy().read(ReadMode.INCREMENTAL).cursor("c").write(WriteMode.APPEND);
    poll.run();
    sql(in(), "insert into t values ('b'), ('c'), ('D')");
    poll.run();
    poll.run();

    assertThat(sql("select string_agg(c, '' order by c) from t")).isEqualTo("BDabc");
  }

  @Test
  void aVersionOfTextGoesByItsBytesWhateverTheCollation() {
    sql(in(), "create table t as from (values (1, 'a'), (2, 'B')) v (id, n)");
    sql(
        "create table t (id int primary key, n varchar collate nocase); insert into t values (1, 'B'), (2, 'a')");

    copy().write(WriteMode.UPSERT).key("id").versionColumn("n").run();

    assertThat(sql("from t order by id")).isEqualTo("1|a\n2|a");
  }

  @Test
  void foreignKeysWithOddNamesSurviveAReplace() {
    String family =
        """
        create schema shop; create table shop."p, 'q" ("i d" int primary key);
        create table shop.c (p int references shop."P, 'q" ("i d"), n int check (n > 0));
        """;
    sql(in(), family + "insert into shop.\"p, 'q\" values (2); insert into shop.c values (2, 2)");
    sql(
        family
            + "insert into shop.\"p, 'q\" values (1); insert into shop.c values (1, 1)"
                .replace("shop.", "db.shop."));
    copy().write(WriteMode.REPLACE).run();
    assertThat(sql("from shop.c")).isEqualTo("2|2");
    assertThatThrownBy(() -> sql("insert into shop.c values (1, 1)"))
        .hasMessageContaining("foreign key");
  }

  @Test
  void aTableThatPointsAtItselfTakesATreeInAnyOrder() {
    sql(in(), "create table t as from (values (1, 2), (2, 3), (3, null)) v (id, up)");
    sql("create table t (id int primary key, up int references t (id), check (id > 0))");
    copy().run();
    sql(in(), "update t set up = 3 where id = 1");
    copy().write(WriteMode.UPSERT).key("id").run();
    assertThat(sql("from t order by id")).isEqualTo("1|3\n2|3\n3|NULL");
    assertThatThrownBy(() -> sql("insert into t values (4, 9)"))
        .hasMessageContaining("foreign key");
    sql(in(), "delete from t where id = 3");
    assertThatThrownBy(copy().write(WriteMode.REPLACE)::run).hasMessageContaining("foreign key");
  }

  @Test
  void keysThatACollationTakesForEqualStayApart() {
    sql(in(), "create table t as select 'A' k, 2 v");
    sql(
        "create table t (k varchar collate nocase primary key, v int); insert into t values ('a', 1)");
    copy().write(WriteMode.UPSERT).key("k").run();
    assertThat(sql("from t order by v")).isEqualTo("a|1\nA|2");
    copy().write(WriteMode.DELETE).key("k").run();
    assertThat(sql("from t")).isEqualTo("a|1");
  }

  @Test
  void aColumnNamedRowidDeletesNoOtherRow() {
    sql(in(), "create table t as select 1 id");
    sql("create table t (id int primary key, rowid int); insert into t values (1, 7), (2, 7)");
    copy().write(WriteMode.DELETE).key("id").run();
    assertThat(sql("from t")).isEqualTo("2|7");
  }

  @Test
  void aNoteCannotBringSqlIntoANewTable() {
    Field field =
        FieldNote.typeIn("duckdb")
            .on(ColumnType.TEXT.field("v", true), "ENUM('a')); DROP TABLE kept; SELECT (1)");
    sql("create table kept (id int)");
    Pipeline.from(Rows.of(Resource.of("t", field), List.of(List.of("b")))).to(address()).run();
    assertThat(sql("from kept; from t")).isEqualTo("b");
  }

  @Test
  void aRowThatALargeInsertRefusesStopsTheRunAndLeavesNothing() {
    sql(in(), "create table t as select i, repeat('x', 1000) v from range(120000) r(i)");
    sql("create table t (i bigint check (i <> 7), v varchar)");
    assertThatThrownBy(copy().write(WriteMode.APPEND)::run).hasMessageContaining("CHECK");
    assertThat(sql("select count(*) from t")).isEqualTo("0");

    sql("drop table t");
    copy().run();
    assertThat(sql("select count(distinct i), sum(length(v)) from t"))
        .isEqualTo("120000|120000000");
  }

  @Test
  void largeTablesThatAreReadSideBySideArriveWholeAndInOrder() {
    for (String table : List.of("a", "b", "c")) {
      sql(
          in(),
          "create table "
              + table
              + " as select i, repeat('"
              + table
              + "', 1000) v from range(50000) r(i)");
    }

    copy().parallelism(3).run();

    for (String table : List.of("a", "b", "c")) {
      assertThat(
              sql(
                  "select count(*) from "
                      + table
                      + " where i = rowid and v = repeat('"
                      + table
                      + "', 1000)"))
          .isEqualTo("50000");
      assertThat(sql("select count(*) from " + table)).isEqualTo("50000");
    }
  }
}
