package dev.outfall.migrate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.engine.Pipeline;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.User;
import dev.outfall.jdbc.ddl.LeftBehind;
import dev.outfall.migrate.Store.Kind;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Types, names and expressions on their way to another dialect. */
class TypesTest {
  private static final String PG_TYPES =
      "select string_agg(format_type(atttypid, atttypmod), ', ' order by attnum) from pg_attribute where attnum > 0 and attrelid = '%s'::regclass";

  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aColumnGetsTheExpectedTypeOrAWiderOneWithANote(Kind kind) {
    Store from = kind.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        """
        set sql_mode = '';
        create table fits (id bigint unsigned auto_increment primary key, flag tinyint(1), t time(3), e enum('a', 'b\\\\c'), n int unsigned, big decimal(65,30), j json);
        create table wider like fits;
        insert into fits values (7, 1, '23:59:59.5', 'b\\\\c', 4294967295, 1.5, '{"a": 1}');
        insert into wider values (18446744073709551610, 2, '-00:00:00.5', 'wrong', 0, 0, null)""");
    MigrationReport report = Store.migrate(from.to(to));

    assertThat(to.sql(PG_TYPES.formatted("fits")))
        .isEqualTo(
            "bigint, boolean, time(3) without time zone, fits_e, bigint, numeric(65,30), json");
    assertThat(to.sql(PG_TYPES.formatted("wider")))
        .isEqualTo("numeric(20,0), smallint, text, text, bigint, numeric(65,30), json");
    assertThat(to.sql("select t, e from fits; select id, flag, t from wider"))
        .isEqualTo("23:59:59.5|b\\c\n18446744073709551610|2|-00:00:00.500");
    assertThat(report.notes()).hasSize(4).allMatch(note -> note.startsWith("wider."));
    assertThat(Store.left(report)).containsExactly("numbering of wider.id");
    assertThatThrownBy(() -> to.sql("insert into fits (n) values (-1)"))
        .hasMessageContaining("fits_n_check");
  }

  @Test
  void whatHasNoCounterpartIsListedWithItsText() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.MYSQL.create(folder);
    from.sql(
        """
        create sequence tickets;
        create table u (ticket bigint default nextval('tickets'));
        create table t (id int primary key, ticket bigint default nextval('tickets'), tags text[] default '{}',
          code text collate "C" check (code ~ '^a'), half int generated always as (id / 2) stored,
          evil text default 'x''); drop table t; --', long text unique);
        create index partial on t (code) where id > 0; create index lowered on t (lower(code));
        insert into t (id, code, long) values (3, 'a', repeat('x', 800))""");
    MigrationReport report = Store.migrate(from.to(to));

    assertThat(Store.left(report))
        .containsExactlyInAnyOrder(
            "default of t.ticket",
            "default of u.ticket",
            "formula of t.half",
            "collations of t",
            "check t_code_check of t",
            "index partial of t",
            "index lowered of t",
            "unique key t_long_key of t",
            "sequence public.tickets");
    assertThat(report.leftBehind())
        .extracting(LeftBehind::text)
        .contains("(id / 2)", "CREATE INDEX partial ON public.t USING btree (code) WHERE (id > 0)");
    assertThat(to.sql("insert into t (id) values (4); select half, evil from t order by id"))
        .isEqualTo("1|x'); drop table t; --\nNULL|x'); drop table t; --");
  }

  @Test
  void theBlanksThatFillACharChangeNoCheckOrFormula() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.MYSQL.create(folder);
    from.sql(
        """
        create table t (lang char(5) check (lang <> 'xx'), n int generated always as (length(lang)) stored,
          land char(2) check (land <> 'xx'), m int generated always as (length(land)) stored not null);
        insert into t (lang, land) values ('en', 'de')""");
    assertThat(Store.left(Store.migrate(from.to(to))))
        .containsExactlyInAnyOrder("check t_lang_check of t", "formula of t.n");
    assertThatThrownBy(() -> to.sql("insert into t (land) values (null)"))
        .hasMessageContaining("cannot be null");
  }

  @Test
  void whatOnlyMysqlTakesForEqualOrNumbersByGroupIsListed() {
    Store from = Kind.MARIADB.create(folder);
    from.sql(
        """
        create table t (e enum('new', 'old'), code varchar(5) collate utf8mb4_bin, j json,
          by_case int as (if(e = 'NEW', 1, 0)), by_place int as (if(e = 1, 1, 0)), exact int as (if(e = 'new', 1, 0)),
          constraint by_number check (code <> 0));
        create table line (head int, n int auto_increment, primary key (head, n)) engine = Aria""");

    assertThat(Store.left(Store.migrate(from.to(Kind.POSTGRESQL.create(folder)))))
        .containsExactlyInAnyOrder(
            "formula of t.by_case",
            "formula of t.by_place",
            "check by_number of t",
            "collations of t",
            "clause of line.n");
  }

  @Test
  void aNumberIsTheDefaultOfTextOnlyIfItIsStoredAsWritten() {
    Store from = Kind.SQLITE.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        "create table t (a text default 007, b text default 1.50, c text default -7, d text default '007')");

    assertThat(Store.left(Store.migrate(from.to(to))))
        .containsExactlyInAnyOrder("default of t.a", "default of t.b");
    assertThat(to.sql("insert into t default values; select c, d from t")).isEqualTo("-7|007");
  }

  @Test
  void aSequenceThatOneColumnDrawsFromNumbersIt() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.SQLITE.create(folder);
    from.sql(
        "create sequence s start 7; create table t (id int primary key default nextval('s')); insert into t default values; select nextval('s')");
    assertThat(Store.left(Store.migrate(from.to(to)))).isEmpty();
    assertThat(to.sql("insert into t default values returning id")).isEqualTo("9");
  }

  @Test
  void underOtherNamesMariadbKeepsItsJsonAndItsKeys() {
    Store from = Kind.MARIADB.create(folder);
    Store to = Kind.MARIADB.create(folder);
    from.sql(
        """
        create table T (J json comment 'j', c char(3), label varchar(9) as (concat(c, '-')) virtual, unique key k (c) comment 'why');
        insert into T (J, c) values ('{}', 'a')""");
    assertThat(Store.left(Store.migrate(from.to(to).names("snake"))))
        .containsExactlyInAnyOrder("formula of T.label", "comment on unique key k of T");
    assertThatThrownBy(() -> to.sql("insert into t (j) values ('{')"))
        .hasMessageContaining("CONSTRAINT");
    assertThatThrownBy(() -> to.sql("insert into t (c) values ('a')"))
        .hasMessageContaining("Duplicate");
  }

  @Test
  void theSettingsOfADatabaseAreListedWithoutAnApplicationsOwnValues() {
    Store from = Kind.POSTGRESQL.create(folder);
    from.sql(
        """
        create table t (id int); select current_database() as db \\gset
        alter database :db set timezone = 'Asia/Tokyo'; alter database :db set app.secret = 'hidden'""");
    assertThat(Store.migration(from.to(Kind.POSTGRESQL.create(folder))).plan().leftBehind)
        .extracting(LeftBehind::text)
        .contains("TimeZone=Asia/Tokyo, app.secret");
  }

  @Test
  void limitsAndSettingsAreCarriedOrListed() {
    PostgresServer.shared()
        .sql("create database db_collated template template0 locale 'en_US.UTF-8'");
    PostgresServer.Database from =
        new PostgresServer.Database(PostgresServer.shared(), "db_collated", User.ADMIN);
    Store to = Kind.SQLITE.create(folder);
    from.sql(
        "create table t (id int generated always as identity primary key, code varchar(2)); alter table t replica identity full; create publication news for table t");
    MigrationReport report = Store.migrate(Pipeline.from(from.url()).to(to.writer()));

    assertThat(Store.left(report))
        .containsExactlyInAnyOrder(
            "clause of t.id",
            "collation of the database",
            "replica identity of public.t",
            "publication news");
    assertThatThrownBy(() -> to.sql("insert into t (code) values ('abc')"))
        .hasMessageContaining("CHECK");
  }

  @Test
  void namesAndCastsReachKeysIndexesAndExpressions() {
    Store from = Kind.SQLITE.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        """
        create table OrderHeader (OrderID integer primary key, "Ship To" varchar(2), Price numeric check (Price > 0));
        create table OrderLine (OrderID int references OrderHeader (orderid), unique (OrderID));
        insert into OrderHeader values (5, 'long', 1.5); insert into OrderLine values (5)""");
    Store.migrate(from.to(to).names("snake").castType("NUMERIC", "decimal(38, 9)"));

    assertThat(to.sql(PG_TYPES.formatted("order_header"))).isEqualTo("bigint, text, numeric(38,9)");
    assertThat(to.sql("insert into order_header (ship_to) values ('x') returning order_id"))
        .isEqualTo("6");
    assertThatThrownBy(() -> to.sql("insert into order_line values (9)"))
        .hasMessageContaining("foreign key");
    assertThatThrownBy(() -> to.sql("update order_header set price = 0"))
        .hasMessageContaining("check");
  }

  @Test
  void twoNamesThatWouldBecomeOneAreRefused() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        "create table a (\"OrderId\" int, order_id int); create table \"OrderLine\" (); create table order_line ()");
    for (Supplier<Pipeline> pipeline :
        List.<Supplier<Pipeline>>of(
            () -> from.to(to).table("a"),
            () -> from.to(to).table("OrderLine").table("order_line"))) {
      assertThat(Store.migration(pipeline.get().names("snake")).run(false).error().orElseThrow())
          .hasMessageFindingMatch("(?s)Order.*order_");
      assertThatThrownBy(pipeline.get().names("snake")::run)
          .hasMessageFindingMatch("Order(Id|Line)");
    }
    assertThatThrownBy(from.to(to).table("a").castType("intger", "text")::run)
        .hasMessageContaining("integer");
    assertThat(to.sql("select count(*) from pg_tables where schemaname = 'public'")).isEqualTo("0");
  }

  @Test
  void betweenTwoOfPostgresqlTheDumpsAreEqual() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        """
        create schema "odd one"; grant usage on schema "odd one" to reader; create extension citext; create extension btree_gist;
        create domain positive as int default 1 check (value > 0); create type unused as enum ('x'); create type pair as (a int, b text);
        create sequence shared as int increment 5 start 100; select nextval('shared'); create sequence fresh; alter sequence fresh restart 40;
        create table events (id int default nextval('shared'), day date not null, n positive, primary key (id, day)) partition by range (day);
        create table "odd one".old partition of events for values from (minvalue) to ('2024-01-01') partition by hash (id);
        create table a_leaf partition of "odd one".old for values with (modulus 1, remainder 0);
        create table rest partition of events (n not null, check (id > 0)) default;
        create index on events (n); create index own on rest (day) where n > 1;
        create table animals (name citext collate "C" check (name <> ''), p pair) with (fillfactor = 70);
        create table dogs (tricks int[], during int4range, exclude using gist (name with =, during with &&)) inherits (animals);
        create unlogged table "odd one"."no""tes" (id int generated by default as identity (increment -2), day date, foreign key (id, day) references events deferrable initially deferred);
        alter table animals replica identity full; create index lowered on animals (lower(name)) include (p);
        create view z as select * from events; create view a with (security_barrier) as select id from z;
        create materialized view totals as select count(*) from a; create index on totals (count);
        alter view z alter n set default 3; create table pairs of pair with (toast.autovacuum_enabled = off); create index by_a on pairs (a);
        alter table pairs cluster on by_a, alter a set statistics 500, alter a set (n_distinct = 5), alter b set storage external, alter b set compression pglz;
        comment on view a is 'it''s'; comment on index lowered is 'i'; comment on constraint events_pkey on events is 'c'; comment on column events.n is 'n'; comment on table events is 't';
        insert into events values (default, '2020-01-01'), (default, '2025-01-01'); insert into animals values ('cat', (1, 'x')); insert into dogs values ('rex');
        grant select on all tables in schema "odd one" to reader; grant select on all sequences in schema "odd one" to reader"""
            .replace("name with =", "(name::text) with ="));
    MigrationReport report = Store.migrate(from.to(to));

    assertThat(Store.left(report)).isEmpty();
    assertThat(dump(to)).isEqualTo(dump(from));

    from.sql(
        "create domain slug as text collate \"C\"; create type named as (s text collate \"C\")");
    assertThat(Store.migration(from.to(Kind.POSTGRESQL.create(folder))).plan().leftBehind)
        .extracting(LeftBehind::what)
        .contains("collation of attribute public.named.s", "collation of domain public.slug");
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void betweenTwoOfMysqlTheDefinitionsAreEqual(Kind kind) {
    Store from = kind.create(folder);
    Store to = kind.create(folder);
    from.sql(
        """
        create table t (a int, id int auto_increment, day date, note text default (concat('it''s \\\\', 'é')),
          code varchar(9) collate utf8mb4_unicode_ci default 'a\\\\b' comment 'c''\\\\', s set('x', 'y'),
          seen timestamp(3) null on update current_timestamp(3), hidden int invisible,
          primary key (a, id), key (id), key (note(5)), constraint dotted check (code regexp '^a\\\\.|\\\\\\\\'))
          partition by hash (a) partitions 2;
        create table f (body text, fulltext (body)); create view z as select id from t; create view a as select id from z;
        insert into t (a, id) values (1, 9); delete from t; insert into t (a, id, code) values (1, 2, 'a.')""");
    assertThat(Store.left(Store.migrate(from.to(to)))).isEmpty();
    String all = "show create table t; show create table f; select * from a";
    assertThat(to.sql(all).replace("/*!50100 TABLESPACE `innodb_system` */ ", ""))
        .isEqualTo(from.sql(all).replace("/*!50100 TABLESPACE `innodb_system` */ ", ""));
  }

  @Test
  void whatCallsARoutineIsListedBeforehand() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        """
        create function f(int) returns int immutable language sql as 'select $1';
        create table t (a int default f(1) check (f(a) > 0), b int generated always as (f(a)) stored); create index i on t (f(a));
        create view v as select f(a) from t; create view w as select * from v; insert into t default values""");
    assertThat(Store.migration(from.to(to)).plan().leftBehind)
        .extracting(LeftBehind::what)
        .contains(
            "default of t.a",
            "formula of t.b",
            "t_a_check of t",
            "i of t",
            "view public.v",
            "routine public.f(integer)");
    assertThat(Store.left(Store.migrate(from.to(to)))).contains("view public.w");
    assertThat(to.sql("table t")).isEqualTo("1|1");
  }

  /** Inherited columns and checks are declared again in the copy, which changes nothing. */
  private static List<String> dump(Store store) {
    String dump =
        Programs.run(
            PostgresServer.shared().program("pg_dump"),
            "--no-owner",
            "--no-acl",
            "-T",
            "_outfall*",
            store.reader().replace("reader@", "postgres@"));
    return Stream.of(dump.replaceAll("(?m)^(--|\\\\(un)?restrict).*\n", "").split(";\n", -1))
        .map(String::strip)
        .filter(sql -> !sql.startsWith("CREATE TABLE public.dogs"))
        .sorted()
        .toList();
  }
}
