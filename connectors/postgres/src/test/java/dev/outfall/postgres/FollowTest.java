package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ErrorCode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.PostgresServer.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A run that polls until it is stopped. */
class FollowTest extends WithDatabases {
  private static final String OURS =
      " from pg_stat_activity where application_name = 'outfall' and datname = current_database()";

  private final List<Run> runs = new ArrayList<>();

  @BeforeEach
  void aTable() {
    from.sql("create table t (c serial); insert into t default values");
  }

  @AfterEach
  void nothingRunsOn() {
    runs.forEach(Run::cancel);
    runs.forEach(Run::await);
  }

  @Test
  void newRowsAndColumnsArriveUntilTheRunIsStopped() {
    Run run = follow(Duration.ofMillis(20));
    from.sql("insert into t default values");
    awaitRows(run, 2);
    from.sql("alter table t add v text; insert into t (v) values ('a')");
    awaitRows(run, 3);
    run.stop();
    assertThat(run.await().error()).isEmpty();
    assertThat(run.await().rowsWritten()).isEqualTo(3);
    assertSameTable("t");
  }

  @Test
  void noTransactionIsOpenBetweenPolls() {
    poll("c").run();
    Run run = follow(Duration.ofHours(1));
    while (run.progress().phase() != Report.Phase.WAITING) {
      assertThat(run.awaitFor(Duration.ofMillis(5))).isFalse();
    }
    for (Database database : List.of(from, to)) {
      await(database, "not exists (select" + OURS + " and xact_start is not null)");
    }
    assertThat(to.sql("select distinct state" + OURS)).isEqualTo("idle");
  }

  @Test
  void aStaleRunIsFenced() {
    Run stale = follow(Duration.ofMillis(20));
    poll("c").run();
    from.sql("insert into t default values");
    assertThat(stale.await().error().orElseThrow().code()).isEqualTo(ErrorCode.FENCED);
    assertThat(to.sql("table t")).isEqualTo("1");
    poll("c").run();
    assertSameTable("t");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aTerminatedBackendIsRetriedAndNothingIsDoubled(boolean atSource) throws SQLException {
    Run run = follow(Duration.ofMillis(20));
    Database victim = atSource ? from : to;
    String waiting = OURS + " and wait_event_type = 'Lock'";
    try (Connection blocker = hold(victim, "lock t")) {
      if (atSource) {
        first(blocker, "insert into t default values returning c");
      } else {
        from.sql("insert into t default values");
      }
      await(victim, "coalesce((select bool_or(pg_terminate_backend(pid))" + waiting + "), false)");
      blocker.commit();
    }
    awaitRows(run, 2);
    run.stop();
    assertThat(run.await().error()).isEmpty();
    assertThat(run.await().counters()).containsKey("retries");
    assertThat(run.await().rowsWritten()).isEqualTo(2);
    assertSameTable("t");
  }

  private Run follow(Duration interval) {
    Run run = poll("c").follow().pollInterval(interval).retryFor(Duration.ofMinutes(1)).start();
    runs.add(run);
    awaitRows(run, 1);
    return run;
  }

  private void awaitRows(Run run, int count) {
    while (to.sql("select to_regclass('t')").isEmpty()
        || Integer.parseInt(to.sql("select count(*) from t")) < count) {
      assertThat(run.progress().error()).isEmpty();
      assertThat(Thread.currentThread().isInterrupted()).isFalse();
    }
  }
}
