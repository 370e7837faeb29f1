package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.engine.Pipeline;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.PostgresServer.Database;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Whose checkpoint it is, and how an operator sees and clears it. */
class CheckpointTest extends WithDatabases {
  @BeforeEach
  void aFirstRun() {
    from.sql("create table t as select generate_series(1, 3) c, 0 d; create table u as table t");
    poll("c").run();
    from.sql("insert into t values (4, 0)");
  }

  @Test
  void anotherCursorOrSourceIsRefusedWithTheWayOut() {
    assertThat(refused(poll("d"))).hasMessageContainingAll("cursor c, not d", "outfall reset");
    Database other = PostgresServer.shared().newDatabase();
    other.sql("create table t (c int, d int)");
    assertThat(refused(poll(other.url(), to.url(), "c").name(owner())))
        .hasMessageContainingAll("another source", "outfall reset");
  }

  @Test
  void aNewHostNameIsRefusedUntilThePipelineIsNamed() {
    Pipeline moved = poll(from.url().replace("127.0.0.1", "localhost"), to.url(), "c");
    assertThat(refused(moved)).hasMessageContaining("--name " + owner());
    assertThat(moved.name(owner()).run().rowsWritten()).isEqualTo(1);
    assertSameTable("t");
  }

  @Test
  void aNarrowerSelectionIsRefused() {
    assertThat(refused(poll("c").table("t"))).hasMessageContainingAll("leaves out", owner());
  }

  @Test
  void aDroppedTableIsRefusedUntilItIsReset() {
    to.sql("drop table t");
    assertThatThrownBy(poll("c")::run).hasMessageContainingAll("dropped", "--table t");
    assertThat(poll("c").table("t").reset(false)).singleElement().hasToString("t");
    assertThat(poll("c").run().rowsWritten()).isEqualTo(4);
    assertSameTable("t");
    assertSameTable("u");
  }

  @Test
  void statusSaysHowFarBehindEachTableIsAndChangesNothing() {
    String before = dump(to);
    assertThat(poll("c").status().tables())
        .map(t -> t.name() + ": " + t.position() + ", " + t.rowsBehind().orElseThrow())
        .containsExactly("t: c = 3, 1", "u: c = 3, 0");
    assertThat(dump(to)).isEqualTo(before);
  }

  @Test
  void afterAResetRowsAreNotAppendedAgainUnasked() {
    assertThat(poll("c").reset(true)).hasSize(2);
    assertThat(poll("c").status().progress()).isEmpty();
    assertThatThrownBy(poll("c")::run).hasMessageContaining("already holds 3 rows");
  }

  private String owner() {
    return to.sql("select pipeline from _outfall_checkpoints");
  }
}
