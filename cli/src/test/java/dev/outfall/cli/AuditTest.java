package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.TableName;
import dev.outfall.engine.Audited;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Repair;
import dev.outfall.engine.Run;
import dev.outfall.engine.checkpoint.AuditRecord;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A follower beside people who damage its copy. */
class AuditTest extends SourcesCase {
  private static final String TABLES =
      """
      create table t (id int primary key, v int, at bigint not null);
      create table u (id int primary key, v int, at bigint not null);
      insert into t with recursive c (i) as (select 1 union all select i + 1 from c where i < 400)
        select i, 0, i from c;
      insert into u select * from t""";
  private static final String ALL = "select * from t union all select * from u order by 1, 2, 3";

  private Pipeline pipeline(Read read) {
    Pipeline pipeline = read.name().endsWith("CDC") ? copy() : withoutCursor().cursor("at");
    return pipeline.retryFor(Duration.ofMinutes(1)).commitRows(100);
  }

  private void intoPostgres() {
    to = Database.Kind.POSTGRESQL.create(folder);
  }

  /** Every value only grows at the source, so a trigger can tell a write that goes back. */
  private void guardAgainstOlderValues() {
    to.sql(
        """
        create table harmed (id int); grant insert on harmed to public;
        create function guard() returns trigger language plpgsql as $$ begin
          if current_setting('application_name') = 'outfall' and (tg_op = 'DELETE' and old.id <= 300 or new.v < old.v) then
            insert into harmed values (old.id); end if;
          return coalesce(new, old); end $$;
        create trigger guard before update or delete on t for each row execute function guard()""");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "MARIADB_CDC", "POSTGRESQL_POLL"})
  void randomDamageUnderLoadAndKillsIsMendedAndNoRightRowHarmed(Read read) {
    create(read, TABLES);
    intoPostgres();
    pipeline(read).run();
    guardAgainstOlderValues();
    Random random = new Random(Long.getLong("outfall.seed", 1) + read.name().hashCode());
    AtomicBoolean loading = new AtomicBoolean(true);
    CompletableFuture<Void> load =
        CompletableFuture.runAsync(
            () -> {
              Random own = new Random(7);
              for (int at = 1000; loading.get(); at += 10) {
                StringJoiner sql = new StringJoiner("; ");
                for (int i = 0; i < 10; i++) {
                  sql.add(
                      "update t set v = v + 1, at = %s where id = %s"
                          .formatted(at + i, 1 + own.nextInt(400)));
                }
                from.sql(sql + "; delete from t where id = " + (301 + own.nextInt(40)));
              }
            });
    try {
      for (int round = 0; round < 3; round++) {
        Run run = follow(pipeline(read).audit(Duration.ofMillis(300)));
        damage(random);
        if (round == 1) {
          pipeline(read).repair();
        }
        assertThat(run.awaitFor(Duration.ofMillis(random.nextInt(500))))
            .as("%s", run.progress().error())
            .isFalse();
        run.cancel();
        run.await();
      }
    } finally {
      loading.set(false);
      load.join();
    }
    Run run = follow(pipeline(read).audit(Duration.ofMillis(300)));
    damage(random);
    String wanted = from.sql(ALL);
    awaitWhile(run, () -> to.sql(ALL).equals(wanted));
    Instant equal = Instant.now();
    awaitWhile(
        run,
        () ->
            pipeline(read).status().audits().stream()
                    .filter(
                        own ->
                            own.provedAt().filter(equal::isBefore).isPresent() && own.mended() > 0)
                    .count()
                == 2);

    assertThat(to.sql("select id from harmed")).isEmpty();
    assertThat(warnings)
        .noneMatch(warning -> warning.contains("not proved") || warning.contains("afresh"));
  }

  private void damage(Random random) {
    for (String table : List.of("t", "u")) {
      to.sql(
          """
          update %1$s set v = -1 where id %% 50 = %2$s; delete from %1$s where id %% 60 = %3$s;
          insert into %1$s values (%4$s, 0, 0) on conflict do nothing"""
              .formatted(
                  table, random.nextInt(50), random.nextInt(60), 1000 + random.nextInt(1000)));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "MARIADB_CDC", "SQLITE_POLL"})
  void aFollowerOutlivesARepairAndAResync(Read read) {
    create(read, TABLES);
    Run run = follow(pipeline(read));
    to.sql(
        "update t set v = 9 where id = 1; delete from u where id < 200; insert into u values (999, 1, 1)");

    assertThat(pipeline(read).table("t").repair().tables())
        .extracting(Repair.Table::updated)
        .containsExactly(1L);
    assertThat(pipeline(read).table("u").resyncTables()).map(TableName::name).containsExactly("u");

    assertThat(to.sql(ALL)).isEqualTo(from.sql(ALL));
    from.sql("insert into t values (500, 1, 500)");
    awaitWhile(run, () -> to.sql("select count(*) from t").equals("401"));
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "SQLITE_POLL"})
  void aRoutedTableThatTheSourceHasNoRowsForIsMendedToo(Read read) {
    create(
        read,
        """
        create table t (id int, k int, at bigint, primary key (id, k));
        insert into t values (1, 1, 1), (2, 2, 2), (3, 2, 3), (4, 2, 4), (5, 2, 5), (6, 3, 6)""");
    pipeline(read).into("t_{k}").run();
    from.sql("delete from t where k <> 2");
    pipeline(read).into("t_{k}").run();
    to.sql("drop table t_3; insert or replace into t_1 values (1, 1, 1)");

    assertThat(pipeline(read).into("t_{k}").verify().isSame()).isFalse();
    pipeline(read).into("t_{k}").repair();
    assertThat(to.sql("select count(*) from t_1")).isEqualTo("0");

    to.sql("insert into t_1 values (1, 1, 1)");
    Run run = follow(pipeline(read).into("t_{k}").audit(Duration.ofMillis(100)));
    awaitWhile(run, () -> to.sql("select count(*) from t_1").equals("0"));
    assertThat(to.sql("select count(*) from t_2")).isEqualTo("4");
  }

  @Test
  void twoRoutesToOneTableDoNotMakeItsRowsExtra() {
    create(
        Read.SQLITE_POLL,
        "create table t (id int primary key, k text, at bigint); insert into t values (1, 'EU', 1)");
    Pipeline pipeline = pipeline(Read.SQLITE_POLL).into("t_{k}").set("per-destination", "true");
    pipeline.run();
    from.sql("update t set k = 'eu', at = 2");
    pipeline.run();

    assertThat(pipeline.verify().isSame()).isTrue();
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "SQLITE_POLL"})
  void aTableWithoutAKeyIsCopiedAfresh(Read read) {
    create(
        read,
        "create table t (v int, at bigint); insert into t values (1, 1), (1, 1), (2, 2), (3, 3), (4, 4)");
    if (read == Read.POSTGRESQL_CDC) {
      from.sql("alter table t replica identity full");
    }
    Run run = follow(pipeline(read).audit(Duration.ofMillis(100)));

    to.sql("update t set v = 7 where at = 2");
    from.sql(read == Read.POSTGRESQL_CDC ? "delete from t where at = 2" : "select 1");

    String all = "select * from t order by 1, 2";
    awaitWhile(run, () -> to.sql(all).equals(from.sql(all)));
  }

  @Test
  void unlessItsCopyHasAColumnOfItsOwn() {
    create(
        Read.POSTGRESQL_CDC,
        "create table t as select generate_series(1, 9) v; alter table t replica identity full");
    pipeline(Read.POSTGRESQL_CDC).run();
    to.sql("alter table t add note; update t set note = 'mine'; delete from t where v = 1");

    Run run = follow(pipeline(Read.POSTGRESQL_CDC).audit(Duration.ofMillis(100)));

    awaitWhile(run, () -> warnings.toString().contains("still differ"));
    assertThat(to.sql("select count(note) from t")).isEqualTo("8");
  }

  @Test
  void anAuditGoesOnFromItsPlaceAndRefusesToEmptyATable() {
    create(Read.POSTGRESQL_POLL, TABLES + "; drop table u");
    intoPostgres();
    Supplier<Pipeline> slow = () -> pipeline(Read.POSTGRESQL_POLL).audit(Duration.ofHours(1));
    Supplier<Optional<String>> place =
        () ->
            AuditRecord.KEY.in(slow.get().status().progress()).values().stream()
                .findFirst()
                .flatMap(AuditRecord::place);
    Run first = follow(slow.get());
    awaitWhile(first, () -> place.get().isPresent());
    first.stop();
    first.await();
    to.sql("update t set v = 9 where id in (50, 150)");

    Run second = follow(slow.get());
    awaitWhile(second, () -> to.sql("select id from t where v = 9").equals("50"));
    second.stop();
    assertThat(second.await().audits())
        .extracting(Audited::provedAt)
        .containsExactly(Optional.empty());

    from.sql("delete from t where id > 100");
    Run third = follow(pipeline(Read.POSTGRESQL_POLL).audit(Duration.ofMillis(100)));
    awaitWhile(
        third, () -> third.progress().audits().stream().anyMatch(own -> own.trouble().isPresent()));
    assertThat(Metrics.trouble(third.progress())).isPresent();
    assertThat(warnings).anyMatch(warning -> warning.contains("300 of its 400 rows"));
    assertThat(to.sql("select count(*) from t")).isEqualTo("400");
  }

  @Test
  void aRowThatTheDestinationWillNotLetGoStopsNoStream() {
    create(Read.POSTGRESQL_CDC, TABLES);
    intoPostgres();
    Run run = follow(pipeline(Read.POSTGRESQL_CDC).audit(Duration.ofMillis(100)));

    to.sql(
        "create table child (t int references t); insert into t values (999, 0, 0); insert into child values (999); update u set v = 5 where id = 1");
    awaitWhile(run, () -> warnings.stream().anyMatch(warning -> warning.contains("not proved t")));
    from.sql("insert into t values (500, 1, 500)");

    awaitWhile(
        run,
        () -> to.sql("select count(*) from t union all select sum(v) from u").equals("402\n0"));
  }
}
