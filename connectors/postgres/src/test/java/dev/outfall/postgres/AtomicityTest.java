package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Rows;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.postgres.sink.PostgresSink;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.arrow.vector.IntVector;
import org.junit.jupiter.api.Test;

class AtomicityTest extends WithDatabases {
  private static final String STAGES =
      "select count(*) from pg_tables where tablename like '\\_outfall%'";
  private static final Resource ONE_COLUMN = Resource.of("t", ColumnType.INT32.field("id", false));

  @Test
  void aFailureInTheLastTableLeavesNoTableSchemaTypeOrSequenceChanged() {
    from.sql(
        """
        create schema extra; create type extra.e as enum ('x');
        create table extra.a as select 'x'::extra.e; create table b as select 1 id;
        create table c as select 50 id; create table z as select -1 id""");
    to.sql(
        "create table c (id serial); insert into c values (7); create table z (id int check (id > 0))");
    assertThat(refused(copy().write(WriteMode.REPLACE)))
        .hasMessageContainingAll("write z", "z_id_check");
  }

  @Test
  void twinsInANewTablesKeyAreNamed() {
    from.sql("create table a as select 1 id; create table t as select 1 id union all select 1");
    assertThat(refused(copy().key("id"))).hasMessageContainingAll("write t", "(id)=(1)");
  }

  @Test
  void bytesAlteredAfterEncodingFailTheRun() {
    Sink sink =
        new PostgresSink(
            server(to.url()),
            encoder ->
                (batch, out) -> {
                  encoder.encode(batch, out);
                  out.array()[out.size() - 3] ^= 1;
                });
    assertThat(refused(load(Rows.of(ONE_COLUMN, List.of(List.of(1)))).to(sink)).code())
        .isEqualTo(ErrorCode.INTEGRITY);
  }

  @Test
  void aBatchAlteredInMemoryFailsTheRun() {
    Sink sink =
        new PostgresSink(
            server(to.url()),
            encoder ->
                (batch, out) -> {
                  ((IntVector) batch.rows().getVector(0)).set(0, 2);
                  encoder.encode(batch, out);
                });
    assertThat(refused(load(Rows.of(ONE_COLUMN, List.of(List.of(1)))).to(sink)))
        .hasMessageContaining("changed in memory");
  }

  @Test
  void theNextRunClearsWhatADeadRunStagedButNotWhatALiveOneDid() {
    CompletableFuture<Integer> lastRow = new CompletableFuture<>();
    Run live = startAndStall(lastRow, "live");
    Run dead = startAndStall(new CompletableFuture<>(), "dead");
    // What a kill does: the connections end, and nothing is cleaned up.
    to.sql(
        "select pg_terminate_backend(pid, 60000) from pg_stat_activity where application_name = 'dead'");
    assertThat(to.sql(STAGES)).isEqualTo("2");

    load(ColumnType.TEXT.field("v", true), "x").run();
    assertThat(to.sql(STAGES)).isEqualTo("1");
    lastRow.complete(2);
    assertThat(live.await().error()).isEmpty();
    assertThat(to.sql("table live; " + STAGES)).isEqualTo("1\n2\n0");
    dead.cancel();
    assertThat(dead.await().committed()).isEqualTo(Report.Committed.NOTHING);
  }

  @Test
  void ofTwoRunsThatBothFoundNoTableTheSecondIsRefused() {
    CompletableFuture<Integer> lastRow = new CompletableFuture<>();
    Run slow = startAndStall(lastRow, "t");
    load(Rows.of(ONE_COLUMN, List.of(List.of(9)))).run();
    lastRow.complete(2);
    assertThat(slow.await().error().orElseThrow()).hasMessageContaining("already holds 1 row");
    assertThat(to.sql("table t; " + STAGES)).isEqualTo("9\n0");
  }

  @Test
  void aCancelEndsACommitThatWaitsForALock() throws SQLException {
    to.sql("create table t as select 7 id");
    try (Connection writer = hold(to, "lock t in row exclusive mode")) {
      Run run =
          load(Rows.of(ONE_COLUMN, List.of(List.of(1))))
              .write(WriteMode.REPLACE)
              .sinkOption("lock-timeout", "1h")
              .start();
      await(to, "exists (select from pg_locks where not granted)");
      run.cancel();
      assertThat(run.await().error().orElseThrow().code()).isEqualTo(ErrorCode.INTERRUPTED);
      writer.rollback();
    }
    assertThat(to.sql("table t; " + STAGES)).isEqualTo("7\n0");
  }

  @Test
  void aCancelEndsAQueryAtTheSource() {
    Run run = copy().query("select pg_sleep(3600)::text").start();
    String sleeping = "exists (select from pg_stat_activity where wait_event = 'PgSleep')";
    await(from, sleeping);
    run.cancel();
    assertThat(run.await().error().orElseThrow().code()).isEqualTo(ErrorCode.INTERRUPTED);
    await(from, "not " + sleeping);
    assertThat(to.sql(STAGES)).isEqualTo("0");
  }

  @Test
  void aCommitWhoseAnswerIsLostIsSettledByAskingTheServer() {
    try (PostgresServer server = PostgresServer.start()) {
      PostgresServer.Database database = server.newDatabase();
      // The commit takes effect locally, then waits for a standby that never comes.
      database.sql(
          "alter system set synchronous_standby_names = 'absent'; select pg_reload_conf()");
      await(database, "current_setting('synchronous_standby_names') = 'absent'");
      Run run = load(Rows.of(ONE_COLUMN, List.of(List.of(1)))).to(database.url()).start();
      await(
          database, "pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'");
      Report report = run.await();
      assertThat(report.committed()).isEqualTo(Report.Committed.EVERYTHING);
      assertThat(report.error()).isEmpty();
      assertThat(database.sql("table t")).isEqualTo("1");
    }
  }

  /** Starts a run into the named table, which writes one row and waits for its second. */
  private Run startAndStall(CompletableFuture<Integer> lastRow, String name) {
    Iterable<List<Integer>> rows =
        () ->
            Stream.of(CompletableFuture.completedFuture(1), lastRow)
                .map(row -> List.of(interruptibly(row)))
                .iterator();
    Run run =
        load(Rows.of(ONE_COLUMN, rows))
            .to(to.url() + "?application_name=" + name)
            .into(name)
            .batchRows(1)
            .start();
    while (run.progress().rowsWritten() == 0) {
      assertThat(run.awaitFor(Duration.ofMillis(5))).isFalse();
    }
    return run;
  }

  private static int interruptibly(Future<Integer> row) {
    try {
      return row.get();
    } catch (InterruptedException | ExecutionException e) {
      throw new IllegalStateException(e);
    }
  }
}
