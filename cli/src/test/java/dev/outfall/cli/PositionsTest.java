package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Run;
import java.time.Instant;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A checkpoint never moves past a row that has not arrived, and no row arrives twice. */
class PositionsTest extends SourcesCase {
  private static final String EVENTS = "create table t (id int primary key, at timestamp(6) null)";

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_POLL", "MARIADB_POLL", "SQLITE_POLL"})
  void rowsArriveOnceBelowOneWhoseCursorIsInTheFuture(Read read) {
    create(read, read == Read.MARIADB_POLL ? EVENTS.replace("timestamp", "datetime") : EVENTS);
    Supplier<Pipeline> poll =
        () -> byTime().sourceOption("late-time", "1ms").sourceOption("late-rows", "1");
    from.sql(
        "insert into t values (1, '2020-01-01 00:00:00'), (2, '2099-01-01 00:00:00'), (3, '9999-01-01 00:00:00')");
    poll.get().run();
    assertThat(poll.get().run().rowsWritten()).isZero();
    assertThat(poll.get().status().tables().get(0).rowsBehind()).hasValue(0);

    from.sql("insert into t values (4, current_timestamp), (5, '2098-01-01 00:00:00')");
    assertThat(poll.get().status().tables().get(0).rowsBehind()).hasValue(2);
    poll.get().commitRows(1).run();
    poll.get().run();

    assertThat(to.sql("select group_concat(id) from (select id from t order by 1)"))
        .isEqualTo("1,2,3,4,5");
  }

  @Test
  void aDestinationThatCatchesUpGetsTheRowsOfTheFutureOnce() {
    create(
        Read.SQLITE_POLL,
        EVENTS + "; insert into t values (1, '2020-01-01 00:00:00'), (2, '2099-01-01 00:00:00')");
    Database later = Database.Kind.SQLITE.create(folder);
    byTime().name("p").run();
    from.sql("insert into t values (3, '2021-01-01 00:00:00'), (4, '2098-01-01 00:00:00')");

    byTime().name("p").alsoTo(later.address()).run();

    assertThat(List.of(to, later))
        .map(copy -> copy.sql("select id from t order by 1"))
        .containsOnly("1\n2\n3\n4");
  }

  @Test
  void rowsOfTheFutureAreNotDoubledWhenTheyCanNoLongerBeRecognized() {
    create(
        Read.SQLITE_POLL,
        EVENTS
            + "; alter table t add v text; insert into t values (1, '2099-01-01 00:00:00', 'a')");
    Supplier<Pipeline> changing =
        () -> byTime().query("select id, at, random() as r from t").into("u").name("u");
    byTime().run();
    changing.get().run();
    from.sql("alter table t drop v");

    assertThatThrownBy(byTime()::run).hasMessageContainingAll("ahead of the clock", "reset");
    assertThatThrownBy(changing.get()::run).hasMessageContaining("--key");

    assertThat(to.sql("select count(*) from t; select count(*) from u")).isEqualTo("1\n1");
  }

  @Test
  void aCursorInAZoneEastOfUtcMovesOn() {
    create(
        Read.SQLITE_POLL,
        EVENTS
            + "; insert into t select value, datetime('now', '+9 hours', value || ' seconds') from generate_series(1, 9)");
    Supplier<Pipeline> poll = () -> byTime().sourceOption("late-rows", "3");

    poll.get().run();
    from.sql("insert into t values (10, datetime('now', '+10 hours'))");
    poll.get().run();

    assertThat(poll.get().run().rowsWritten()).isZero();
    assertThat(to.sql("select count(*) from t")).isEqualTo("10");
    assertThat(poll.get().status().tables().get(0).position())
        .contains(from.sql("select at from t where id = 9"));
  }

  @ParameterizedTest
  @CsvSource({"POSTGRESQL_POLL, now()", "MARIADB_POLL, now(6)", "SQLITE_POLL, random()"})
  void aQueryWhoseValuesChangeNeedsAKey(Read read, String changing) {
    create(read, EVENTS + "; insert into t (id) values (1), (2)");
    Supplier<Pipeline> poll = () -> copy().query("select id, " + changing + " as seen from t");
    poll.get().run();
    from.sql("insert into t (id) values (3)");

    assertThatThrownBy(poll.get()::run).hasMessageContainingAll("--key", "--write append");
    poll.get().key("id").write(WriteMode.APPEND).run();
    poll.get().key("id").write(WriteMode.APPEND).run();

    assertThat(to.sql("select id from query order by 1")).isEqualTo("1\n2\n3");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "MARIADB_CDC", "SQLITE_POLL"})
  void anIdleFollowerEndsWhenItsTableIsReset(Read read) {
    create(read, EVENTS);
    Run run = follow(copy());

    copy().table("t").reset(false);

    assertThat(run.await().error().orElseThrow().code()).isEqualTo(ErrorCode.FENCED);
  }

  @ParameterizedTest
  @CsvSource({"POSTGRESQL_POLL, 1", "MARIADB_POLL, 1000", "SQLITE_POLL, 1000000"})
  void rowsArriveOnceBelowAUnixTimeInTheFuture(Read read, long unit) {
    create(read, "create table t (id int primary key, at bigint)");
    long past = (Instant.now().getEpochSecond() - 100) * unit;
    Supplier<Pipeline> poll =
        () -> byTime().sourceOption("late-time", "1ms").sourceOption("late-rows", "1");
    from.sql(
        "insert into t values (1, %d), (2, %d), (3, %d)".formatted(past, 2 * past, 1000 * past));
    poll.get().run();
    assertThat(poll.get().run().rowsWritten()).isZero();

    from.sql("insert into t values (4, %d)".formatted(past + 1));
    poll.get().run();
    poll.get().run();

    assertThat(to.sql("select id from t order by 1")).isEqualTo("1\n2\n3\n4");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_POLL", "MARIADB_POLL", "SQLITE_POLL"})
  void anUpdateWithoutAKeyIsRefusedButADeleteBesideALateRowIsNot(Read read) {
    create(
        read,
        "create table t (id int, v int); insert into t values (1, 0), (2, 0), (4, 0), (5, 0)");
    copy().run();
    from.sql("delete from t where id = 1; insert into t values (3, 0)");
    copy().run();

    from.sql("update t set v = 1 where id = 4");

    assertThatThrownBy(copy()::run).hasMessageContainingAll("after an update", "--key");
    to.sql("create unique index by_id on t (id)");
    copy().key("id").run();
    assertThat(to.sql("select id, v from t order by 1")).isEqualTo("1|0\n2|0\n3|0\n4|1\n5|0");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "MARIADB_CDC"})
  void aCapturedKeyNeedsAUniqueIndex(Read read) {
    create(
        read,
        "create table t (id int primary key, code int not null); insert into t values (1, 7)"
            + (read == Read.POSTGRESQL_CDC ? "; alter table t replica identity full" : ""));

    assertThatThrownBy(copy().key("code")::run).hasMessageContaining("unique index on (code)");
    from.sql("create unique index by_code on t (code)");
    copy().key("code").run();

    assertThat(to.sql("select id, code from t")).isEqualTo("1|7");
  }

  @Test
  void anIdThatGrowsPastTheClockMovesOn() {
    create(Read.SQLITE_POLL, "create table t (id int primary key, at bigint)");
    long start = Instant.now().getEpochSecond() - 10;
    String more = "insert into t select value, %d + value * 100000 from generate_series(%d, %d)";
    from.sql(more.formatted(start, 0, 100));
    byTime().run();
    from.sql(more.formatted(start, 101, 250_100));

    byTime().run();

    assertThat(byTime().run().rowsWritten()).isZero();
    assertThat(to.sql("select count(*), count(distinct id) from t")).isEqualTo("250101|250101");
    assertThat(byTime().status().tables().get(0).position())
        .contains(from.sql("select max(at) from t"));
  }

  @Test
  void aCheckpointWithMoneyInItsOldSpellingStops() {
    create(
        Read.POSTGRESQL_POLL,
        "create table t (id int primary key, v money); insert into t values (1, 1234.5)");
    copy().run();
    assertThat(copy().run().error()).isEmpty();
    // The first release had no note of the scale.
    rewriteCheckpoint(
        copy(),
        all ->
            all.replaceAll(
                (table, position) ->
                    new VersionedBytes(
                        position.version(),
                        new String(position.bytes(), ISO_8859_1)
                            .replace("capacity", "whatever")
                            .getBytes(ISO_8859_1))));
    to.sql("update t set v = '$1,234.50'");

    assertThatThrownBy(copy()::run).hasMessageContainingAll("$1,234.50", "reset");
    copy().table("t").reset(false);
    copy().run();

    assertThat(to.sql("select v from t")).isEqualTo("1234.50");
  }

  @Test
  void aFreshCopyFollowsAWiderColumnAndANarrowerOne() {
    create(
        Read.POSTGRESQL_CDC,
        "create table t (id int primary key, a int, b bigint); insert into t values (1, 1, 1)");
    Database copy = Database.Kind.POSTGRESQL.create(folder);
    Supplier<Pipeline> capture =
        () -> Pipeline.from(from.address()).to(copy.address()).read(ReadMode.CDC).table("t");
    capture.get().run();
    capture.get().reset(false);
    from.sql(
        "alter table t alter a type bigint, alter b type int, add c text; update t set a = 5000000000, c = 'x'");

    capture.get().run();

    assertThat(copy.sql("select a, b, pg_typeof(b), c from t")).isEqualTo("5000000000|1|integer|x");
  }

  /** The copy has no key, so that a row which came twice would show. */
  private Pipeline byTime() {
    return withoutCursor().query("select * from t").into("t").cursor("at");
  }
}
