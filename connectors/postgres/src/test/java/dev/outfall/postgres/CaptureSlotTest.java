package dev.outfall.postgres;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Options;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.PostgresServer.Database;
import dev.outfall.fixtures.User;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.log.PgFeed;
import dev.outfall.postgres.log.WalPoint;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The slot and the publication: setting up, moving on, and refusing to miss a change. */
class CaptureSlotTest extends WithCapture {
  @BeforeEach
  void aTable() {
    from.sql("create table t (id int primary key); insert into t values (1), (2)");
  }

  @Test
  void aTableWithoutAKeyIsRefusedBeforeItsUpdatesCouldBreak() {
    from.sql("create table loose (a int); insert into loose values (1); create table z (a int)");
    assertThat(refusedWithoutTrace(capture()))
        .hasMessageEndingWith(
            "Run: ALTER TABLE public.loose REPLICA IDENTITY FULL;\nALTER TABLE public.z REPLICA IDENTITY FULL;");
    assertThat(from.sql("update loose set a = 2 returning a")).isEqualTo("2");
  }

  @Test
  void aKeyOutsideTheReplicaIdentityIsRefused() {
    from.sql("alter table t add code serial unique");
    assertThat(refusedWithoutTrace(capture().key("code"))).hasMessageContaining("IDENTITY FULL");
    from.sql("alter table t replica identity full");
    afterSnapshot(() -> capture().key("code"), "update t set code = 9 where id = 1");
    assertSameRows("t");
  }

  @Test
  void eachMissingRightComesWithTheStatementThatGrantsIt() {
    String user = newUser();
    for (String right : List.of("REPLICATION", "GRANT SELECT", "GRANT CREATE")) {
      String message = refusedWithoutTrace(capture(as(user, from))).getMessage();
      assertThat(message).contains(right).doesNotContain("s3cr3t");
      from.sql(message.substring(message.indexOf("Run: ") + 5));
    }
    assertThat(refusedWithoutTrace(capture(as(user, from)))).hasMessageContaining("its owner");
    from.sql("create publication changes for table t");
    afterSnapshot(
        () -> capture(as(user, from)).sourceOption("publication", "changes"),
        "delete from t where id = 1");
    assertSameRows("t");
  }

  @Test
  void aServerThatIsNotReadySaysHowToMendIt() {
    try (PostgresServer server =
        PostgresServer.start("fsync = off", "wal_level = replica", "max_replication_slots = 1")) {
      Database source = server.newDatabase().as(User.REPLICATOR);
      source.sql("create table t (id int primary key)");
      assertThat(refusedCapture(capture(source.url())))
          .hasMessageContaining("ALTER SYSTEM SET wal_level = logical;");
      source.sql(
          "alter system set wal_level = logical; select pg_create_physical_replication_slot('s')");
      server.restartCleanly();
      assertThat(refusedCapture(capture(source.url())))
          .hasMessageContaining("ALTER SYSTEM SET max_replication_slots = 11;");
    }
  }

  @Test
  void moreTablesThanTheServerCanLockAreRefusedBeforeTheCopy() {
    try (PostgresServer server =
        PostgresServer.start(
            "fsync = off",
            "max_locks_per_transaction = 10",
            "max_connections = 10",
            "max_wal_senders = 2",
            "max_worker_processes = 0")) {
      Database source = server.newDatabase().as(User.REPLICATOR);
      source.sql(
          IntStream.range(0, 160)
              .mapToObj(i -> "create table t" + i + " (id int primary key);")
              .collect(joining()));

      assertThat(refusedCapture(capture(source.url())))
          .hasMessageContaining("SET max_locks_per_transaction = 44;");
      assertThat(refusedCapture(copy(source.url(), to.url())))
          .hasMessageContaining("would lock 320");
    }
  }

  @Test
  void rowsThatItDidNotWriteAreReplacedOnlyOnRequest() {
    to.sql("create table t (id int primary key); insert into t values (9)");
    assertThat(refusedWithoutTrace(capture())).hasMessageContainingAll("1 row", "--resync");
    capture().resync().run();
    assertSameRows("t");
  }

  @Test
  void aTableThatJoinsOrWasResetIsCopiedAlone() {
    from.sql("create table u (id int primary key); insert into u values (1), (2), (3)");
    capture().table("t").run();
    from.sql("insert into t values (3); insert into u values (4)");
    assertThat(capture().table("t").table("u").run().rowsRead()).isEqualTo(1 + 4);
    capture().table("u").reset(false);
    from.sql("delete from u where id > 1; insert into t values (4)");
    assertThat(capture().run().rowsRead()).isEqualTo(1 + 1);
    assertSameRows("t");
    assertSameRows("u");
    assertThat(from.sql("select count(*)" + OWN_SLOTS)).isEqualTo("1");
  }

  @Test
  void aResyncedHistoryBeginsWithATruncate() {
    history().run();
    history().reset(true);
    from.sql("delete from t where id = 1");
    history().run();
    assertThat(to.sql("select _op, id from t order by _position, id"))
        .isEqualTo("snapshot|1\nsnapshot|2\ntruncate|\nsnapshot|2");
  }

  @Test
  void resetDropsWhatOutfallMadeAndNothingElse() {
    from.sql(
        "create publication mine for all tables;"
            + "select pg_create_logical_replication_slot('%s', 'pgoutput')".formatted(from.name()));
    Supplier<Pipeline> given =
        () ->
            capture()
                .into("given")
                .sourceOption("slot", from.name())
                .sourceOption("publication", "mine");
    capture().run();
    afterSnapshot(given, "insert into t values (3)");
    assertThat(to.sql("select count(*) from given")).isEqualTo("3");
    given.get().reset(true);
    capture().reset(true);
    assertThat(from.sql("select slot_name" + OWN_SLOTS + "; select pubname from pg_publication"))
        .isEqualTo(from.name() + "\nmine");
    assertThat(capture().status().tables()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "select pg_drop_replication_slot(slot_name) | is gone",
        "select pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) | past the checkpoint"
      })
  void aSlotThatHasLostChangesStopsTheRun(String damage, String reason) {
    capture().run();
    await(from, "not bool_or(active)" + OWN_SLOTS);
    from.sql("delete from t where id = 1; " + damage + OWN_SLOTS);
    assertThat(refusedCapture(capture())).hasMessageContainingAll(reason, "reset", "--all");
    capture().reset(true);
    capture().run();
    assertSameRows("t");
  }

  @Test
  void anInvalidatedSlotStopsTheRun() {
    try (PostgresServer server =
        PostgresServer.start("fsync = off", "max_slot_wal_keep_size = 0")) {
      Database source = server.newDatabase().as(User.REPLICATOR);
      source.sql("create table t (id int primary key)");
      capture(source.url()).run();
      while (!source.sql("select wal_status" + OWN_SLOTS).equals("lost")) {
        source.sql("insert into t select count(*) from t; select pg_switch_wal(); checkpoint");
      }
      assertThat(refusedCapture(capture(source.url())))
          .hasMessageContainingAll("invalidated", "reset");
    }
  }

  @Test
  void aTableThatLeftThePublicationStopsAHistory() {
    history().run();
    String alter = "alter publication " + from.sql("select pubname from pg_publication");
    from.sql(alter + " drop table t; insert into t values (3);" + alter + " add table t");
    assertThat(refusedCapture(history())).hasMessageContaining("left the publication");
  }

  @Test
  void theSlotMovesOnWhileOnlyOtherTablesAreBusy() {
    Run run = follow(capture().table("t"));
    awaitSame(run, "t");
    String lsn =
        from.sql(
            "create table busy as select generate_series(1, 1000); select pg_current_wal_lsn()");
    awaitWhile(
        run, () -> from.sql("select confirmed_flush_lsn >= '" + lsn + "'" + OWN_SLOTS).equals("t"));
  }

  @Test
  void statusShowsTheLagAndWhatTheSlotRetains() {
    capture().run();
    from.sql("insert into t select generate_series(3, 10000)");
    ChangeFeed.Lag behind = capture().status().lag().orElseThrow();
    assertThat(behind.bytes()).isGreaterThan(10_000 * 50);
    assertThat(behind.retainedBytes()).isGreaterThanOrEqualTo(behind.bytes());
    assertThat(behind.time()).isPositive();
    String written = from.sql("select pg_current_wal_lsn()");
    capture().run();
    assertThat(from.sql("select confirmed_flush_lsn >= '" + written + "'" + OWN_SLOTS))
        .isEqualTo("t");
    assertThat(WalPoint.parse(capture().status().tables().get(0).position()))
        .isGreaterThanOrEqualTo(WalPoint.parse(written));
  }

  @Test
  void aSecondRunLeavesTheFirstUndisturbed() {
    Run first = follow(capture());
    awaitSame(first, "t");
    assertThat(refusedCapture(capture().sourceOption("lock-timeout", "100ms")))
        .hasMessageContaining("another run is using the slot");
    from.sql("insert into t values (3)");
    awaitSame(first, "t");
  }

  @Test
  void aRunThatWaitedTakesOverWhereTheFirstStopped() {
    Run first = follow(capture());
    awaitSame(first, "t");
    Run second = follow(capture());
    await(from, "exists (select from pg_locks where locktype = 'advisory' and not granted)");
    from.sql("insert into t values (3)");
    awaitSame(first, "t");

    first.stop();
    first.await();
    from.sql("insert into t values (4)");

    awaitSame(second, "t");
  }

  @Test
  void aServerThatEndsIdleSessionsDoesNotEndALongSnapshot() throws SQLException {
    to.sql("create table t (id int primary key)");
    from.sql(
        "alter role replicator in database " + from.name() + " set idle_session_timeout = 500");
    Run run;
    try (Connection blocker = hold(to, "lock t")) {
      run = capture().start();
      await(to, "exists (select from pg_locks where not granted)");
      await(
          from,
          "not exists (select from pg_stat_activity where datname = current_database() and usename = 'replicator' and state = 'idle' and backend_type = 'client backend')");
      blocker.rollback();
    }

    assertThat(run.await().error()).isEmpty();
    assertSameRows("t");
  }

  @Test
  void aPipelineNeverCapturesWhatItWrote() {
    Supplier<Pipeline> within =
        () ->
            capture(from.as(User.ADMIN).url()).to(from.as(User.WRITER).url()).into("copy_{_table}");
    within.get().run();
    assertThat(refusedCapture(within.get())).hasMessageContaining("which this run also reads");
  }

  @Test
  void aFirstRunThatFailsAtItsCommitLeavesNoSlot() {
    to.sql("create table t (id int primary key check (id < 2))");

    assertThat(refusedWithoutTrace(capture())).hasMessageContaining("t_id_check");
  }

  @Test
  void aRunThatFailedLeavesTheSlotOfItsSuccessorAlone() {
    Options none = Options.of(new PostgresSourceFactory().options(), Map.of());
    try (Server server = server(from.url())) {
      PgFeed failed = new PgFeed(server, none, new TextColumns(List.of()), "n");
      failed.attach(
          new SourceContext(Selection.ALL, 1, warning -> {}),
          new Capture(
              Checkpoint.START,
              false,
              false,
              false,
              (table, columns) -> new Capture.Needs(List.of(), false, List.of())));
      failed.snapshot();
      server.close();
      capture().name("n").run();
      failed.abandon();
    }

    afterSnapshot(() -> capture().name("n"), "insert into t values (3)");
    assertSameRows("t");
  }

  @Test
  void aStopDuringTheSnapshotLeavesNoSlot() throws SQLException {
    to.sql("create table t (id int primary key)");
    Run run;
    try (Connection blocker = hold(to, "lock t")) {
      run = follow(capture());
      await(to, "exists (select from pg_locks where not granted)");
      run.stop();
      blocker.rollback();
    }

    assertThat(run.await().error()).isEmpty();
    assertThat(from.sql("select slot_name" + OWN_SLOTS + "; table pg_publication")).isEmpty();
    assertThat(to.sql("table t")).isEmpty();
  }

  @Test
  void aDroppedTableDoesNotCountAsLag() {
    from.sql("create table u (id int primary key)");
    afterSnapshot(
        this::capture,
        "drop table u; create table w as select repeat('x', 1000) from generate_series(1, 3000); drop table w");

    assertThat(capture().status().lag().orElseThrow().bytes()).isLessThan(3_000_000);
  }

  @Test
  void aTableThatLeavesThePublicationComesBackWhileItFollows() {
    capture().run();
    Run run = follow(capture());
    from.sql("insert into t values (3)");
    awaitSame(run, "t");
    from.sql(
        "alter publication "
            + from.sql("select pubname from pg_publication")
            + " drop table t; insert into t values (4)");

    awaitSame(run, "t");
  }

  @Test
  void aPublicationOfSinglePartitionsIsRefused() {
    from.sql(
        """
        create table p (id int primary key) partition by list (id);
        create table p1 partition of p for values in (1); create publication mine for table p1""");
    Supplier<Pipeline> given = () -> capture().table("p").sourceOption("publication", "mine");

    String message = refusedCapture(given.get()).getMessage();
    from.sql(message.substring(message.indexOf("Run: ") + 5));
    afterSnapshot(given, "create table p2 partition of p default; insert into p values (2)");
    assertSameRows("p");
  }

  @Test
  void aKeyThatRowsMayShareIsRefused() {
    from.sql(
        "alter table t add code serial unique deferrable, add free serial, replica identity full");

    assertThat(refusedWithoutTrace(capture().key("code"))).hasMessageContaining("deferrable");
    assertThat(refusedWithoutTrace(capture().key("free"))).hasMessageContaining("no unique index");
    assertThat(capture().key("id").into("u").run().warnings()).isEmpty();
  }

  @Test
  void aPoolerWorksOrIsNamedAndItsConnectionsStayAsTheyWere() throws IOException {
    try (PgBouncer pooler = new PgBouncer(from.server(), User.REPLICATOR, "transaction", 10)) {
      Supplier<Pipeline> pooled = () -> capture(pooler.url(from));
      // PgBouncer passes replication on from version 1.23.
      pooled
          .get()
          .start()
          .await()
          .error()
          .ifPresentOrElse(
              error -> assertThat(error).hasMessageContainingAll("PgBouncer", "server itself"),
              () -> assertSameRows("t"));
      pooled.get().reset(true);

      assertThat(from.sql("select slot_name" + OWN_SLOTS + "; table pg_publication")).isEmpty();
      assertThat(
              from.sql(
                  "select pid from pg_locks join pg_database d on d.oid = database where locktype = 'advisory' and datname = current_database()"))
          .isEmpty();
    }
  }
}
