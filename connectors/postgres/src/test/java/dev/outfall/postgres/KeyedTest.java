package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The modes that write by key. */
class KeyedTest extends WithDatabases {
  private static final String FAMILY =
      """
      create table t (id int primary key, code text unique);
      create table child (id int primary key, t int references t on delete cascade,
        code text references t (code) on update cascade);
      insert into t values (1, 'a'), (2, 'b'); insert into child values (1, 1, 'a');""";

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 100})
  void ofOneKeyTheLastRowOrTheHighestVersionWins(int batchRows) {
    String rows = "(1, 2, 'a'), (1, 3, 'b'), (2, 1, 'c'), (1, 3, 'd'), (1, 1, 'e')";
    write(WriteMode.UPSERT, "id, n, v", rows).batchRows(batchRows).run();
    assertThat(held()).isEqualTo("(1,1,e) (2,1,c)");
    write(WriteMode.UPSERT, "id, n, v", rows).batchRows(batchRows).versionColumn("n").run();
    assertThat(held()).isEqualTo("(1,3,d) (2,1,c)");
  }

  @Test
  void anOlderVersionLeavesTheStoredRow() {
    to.sql(
        """
        create table t (id int primary key, n bigint, v text);
        insert into t values (1, 5, 'kept'), (2, 5, 'old'), (3, null, 'old')""");
    write(WriteMode.MERGE, "id, n, v", "(1, 4, 'a'), (2, 5, 'b'), (3, 0, 'c')")
        .versionColumn("n")
        .run();
    assertThat(held()).isEqualTo("(1,5,kept) (2,5,b) (3,0,c)");
  }

  @Test
  void aVersionInAColumnOfTextIsComparedByValue() {
    to.sql("create table t (id int primary key, n text); insert into t values (1, '9'), (2, '10')");
    write(WriteMode.UPSERT, "id, n", "(1, 10), (2, 9), (3, 10), (3, 9)")
        .batchRows(1)
        .versionColumn("n")
        .run();
    assertThat(held()).isEqualTo("(1,10) (2,10) (3,10)");

    to.sql("delete from t; insert into t values (1, '2024-01-01T09:00:00Z')");
    write(WriteMode.UPSERT, "id, n", "(1, timestamptz '2024-01-01 10:00:00Z')")
        .versionColumn("n")
        .run();
    assertThat(to.sql("select n from t")).contains("10:00:00");
  }

  @Test
  void aVersionGoesByItsBytesInAColumnThatIgnoresCase() {
    to.sql(
        "create extension citext; create table t (id int primary key, n citext); insert into t values (1, 'a'), (2, 'B')");
    write(WriteMode.UPSERT, "id, n", "(1, 'B'), (2, 'a')").versionColumn("n").run();

    assertThat(held()).isEqualTo("(1,a) (2,a)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "interval '9 days'",
        "pg_lsn '0/9'",
        "'low'::level",
        "'9 days'::span",
        "int4range(1, 9)",
        "array[1, 9]",
        "(1, 9)::pair",
        "jsonb '9'"
      })
  void aVersionWithAnOrderOfItsOwnIsRefusedUntilItIsCast(String value) {
    from.sql(
        "create type level as enum ('low', 'high'); create domain span as interval; create type pair as (a int, b int)");
    Pipeline upsert = write(WriteMode.UPSERT, "id, n", "(1, " + value + ")").versionColumn("n");

    assertThatThrownBy(upsert::run).hasMessageContainingAll("does not sort", "--cast n=text");
    upsert.cast("n", "text").run();
    assertThat(to.sql("select count(n) from t")).isEqualTo("1");
  }

  @Test
  void aDomainOverTextIsAVersionAtBothEnds() {
    from.sql("create domain tag as varchar(9); create domain release as tag");
    write(WriteMode.UPSERT, "id, n", "(1, 'b'::release)").versionColumn("n").run();
    write(WriteMode.UPSERT, "id, n", "(1, 'a'::release)").versionColumn("n").run();

    assertThat(held()).isEqualTo("(1,b)");
  }

  @ParameterizedTest
  @CsvSource({"interval, text '9 days'", "jsonb, 9"})
  void aVersionIsRefusedWhereItsColumnSortsOtherwise(String type, String value) {
    to.sql("create table t (id int primary key, n " + type + ")");
    Pipeline upsert = write(WriteMode.UPSERT, "id, n", "(1, " + value + ")").versionColumn("n");

    assertThatThrownBy(upsert::run).hasMessageContainingAll("sorts otherwise", "--into");
    upsert.into("fresh").run();
    assertThat(to.sql("select n from fresh")).startsWith("9");
  }

  @Test
  void aCompositeKeyMatchesItsIndexInAnyOrder() {
    to.sql(
        """
        create table t (a int, "B b" text, v int, own int default 7, unique ("B b", a));
        insert into t values (1, 'x', 0, 1), (1, 'y', 0, 1)""");
    copy()
        .query("select * from (values (1, 'x', 1), (2, 'x', 2)) v (a, \"B b\", v)")
        .into("t")
        .write(WriteMode.UPSERT)
        .key("a", "B b")
        .run();
    assertThat(held()).isEqualTo("(1,x,1,1) (1,y,0,1) (2,x,2,7)");
  }

  @Test
  void aTableWithoutAUniqueIndexIsRefusedWithTheStatement() {
    to.sql("create table t (id int, v int, unique (id, v)); create index on t (id)");
    Pipeline upsert = write(WriteMode.UPSERT, "id, v", "(1, 1)");
    String message = refused(upsert).getMessage();
    to.sql(message.substring(message.indexOf("CREATE UNIQUE INDEX")));
    upsert.run();
    assertThat(held()).isEqualTo("(1,1)");
  }

  @Test
  void aSourceWithoutAKeyIsRefused() {
    from.sql("create table t as select 1 id");
    assertThat(refused(copy().write(WriteMode.UPSERT))).hasMessageContaining("--key");
  }

  @Test
  void identityValuesAreKeptAndGeneratedColumnsAreNotWritten() {
    to.sql(
        """
        create table t (id int generated always as identity primary key, v int,
          twice int generated always as (v * 2) stored);
        insert into t (v) values (1)""");
    write(WriteMode.UPSERT, "id, v, twice", "(1, 2, 0), (9, 3, 0)").run();
    to.sql("insert into t (v) values (4)");
    assertThat(held()).isEqualTo("(1,2,4) (10,4,8) (9,3,6)");
  }

  @Test
  void anIdentityColumnBesideTheKeyIsKeptButNeverChanged() {
    to.sql("create table t (id text primary key, n int generated always as identity, v int)");
    write(WriteMode.UPSERT, "id, n, v", "('a', 5, 1)").run();
    write(WriteMode.UPSERT, "id, n, v", "('a', 5, 2), ('b', 6, 3)").run();
    assertThat(held()).isEqualTo("(a,5,2) (b,6,3)");
    assertThat(refused(write(WriteMode.UPSERT, "id, n, v", "('a', 7, 2)")))
        .hasMessageContainingAll("\"n\"", "BY DEFAULT");
  }

  @Test
  void aDeleteNeedsOnlyTheKey() {
    to.sql(
        "create table t (id int primary key, v int not null); insert into t values (1,1), (2,2)");
    write(WriteMode.DELETE, "id", "(1), (1), (3)").run();
    assertThat(held()).isEqualTo("(2,2)");
    to.sql("alter table t owner to writer");
    write(WriteMode.DELETE, "id, other", "(2, 'x')").softDelete().run();
    assertThat(to.sql("select v from t where _deleted_at is not null")).isEqualTo("2");
  }

  @Test
  void nothingCascadesToATableOutsideTheRun() {
    to.sql(FAMILY);
    assertThat(refused(write(WriteMode.DELETE, "id", "(1)"))).hasMessageContaining("child");
    assertThat(refused(write(WriteMode.UPSERT, "id, code", "(1, 'z')")))
        .hasMessageContaining("child");
    write(WriteMode.UPSERT, "id, code", "(1, 'a')").run();
    write(WriteMode.DELETE, "id", "(2)").run();
    assertThat(held()).isEqualTo("(1,a)");
  }

  @Test
  void tiedTablesChangeTogetherInAnyOrder() {
    to.sql(FAMILY);
    from.sql(FAMILY + "insert into t values (3, 'c'); insert into child values (2, 3, 'c')");
    copy().write(WriteMode.UPSERT).run();
    assertSameTable("t");
    assertSameTable("child");
    copy().write(WriteMode.DELETE).run();
    assertThat(to.sql("select id from t union select id from child")).isEmpty();
  }

  @Test
  void aKeyMayTakeOverAUniqueValueThatADeletedRowHeld() {
    String table = "create table t (id int primary key, code text, c int, gone boolean";
    to.sql(table + ", unique (code)); create table u (id int primary key references t, c int)");
    from.sql(table + "); create table u (id int primary key, c int)");
    to.sql("insert into t values (2, 'a', 1, false)");
    from.sql("insert into t values (2, 'a', 2, true), (1, 'a', 3, false)");
    poll("c").deletedColumn("gone").run();
    assertThat(held()).isEqualTo("(1,a,3,f)");
  }

  private Pipeline write(WriteMode mode, String columns, String rows) {
    String query = "select * from (values %s) given (%s)".formatted(rows, columns);
    return copy().query(query).into("t").write(mode).key("id");
  }

  private String held() {
    return to.sql("select string_agg(t::text, ' ' order by t::text collate \"C\") from t");
  }
}
