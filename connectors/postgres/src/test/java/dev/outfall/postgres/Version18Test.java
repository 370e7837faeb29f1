package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.User;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only PostgreSQL 18 and later can hold. */
class Version18Test extends WithCapture {
  Version18Test() {
    super(PostgresServer.shared(18), User.WRITER);
  }

  @Test
  void aNotNullThatIsNotValidLetsItsOldNullsThrough() {
    from.sql(
        """
        create table t (id int primary key, v int); insert into t values (1, null);
        alter table t add not null v not valid""");

    copy().into("copied").run();
    afterSnapshot(this::capture, "insert into t values (2, 2)");

    assertThat(to.sql("table copied")).isEqualTo("1|");
    assertSameRows("t");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aVirtualColumnDoesNotLeaveTheApplicationsUpdatesFailing(boolean following) {
    from.sql(
        "create table t (id int primary key); alter table t replica identity full; insert into t values (1)");
    String addColumn = "alter table t add twice int generated always as (id * 2) virtual";
    capture().run();

    Run run;
    if (following) {
      run = follow(capture());
      from.sql("insert into t values (2)");
      awaitSame(run, "t");
      from.sql(addColumn);
    } else {
      from.sql(addColumn);
      run = capture().start();
    }

    assertThat(run.await().error().orElseThrow()).hasMessageContaining("REPLICA IDENTITY DEFAULT");
    from.sql("update t set id = id + 10; alter table t replica identity default");
    assertThat(refusedCapture(capture())).hasMessageContaining("--exclude t.twice");
    capture().exclude("t.twice").run();
    assertSame("select id from t order by 1");
  }

  @Test
  void storedGeneratedColumnsArrive() {
    from.sql(
        "create table t (id int primary key, g int generated always as (id * 2) stored); alter table t replica identity full; insert into t values (1), (2)");

    Report report =
        afterSnapshot(this::capture, "insert into t values (3); update t set id = 4 where id = 1");

    assertThat(report.warnings()).isEmpty();
    assertSameRows("t");
  }
}
