package dev.outfall.engine.changecapture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import org.junit.jupiter.api.Test;

class HistoryTest extends CaptureCase {
  @Test
  void eachChangeIsOneRowAndTheirPositionsSortInOrderOfChange() {
    history().run();
    source.update("users", 1, 1, "anne");
    source.update("users", 2, 5, "bob");
    history().run();
    source.truncate("users");
    source.insert("users", 1, "al");

    history().run();

    assertThat(copy.history("users"))
        .containsExactly(
            "snapshot 1 ann",
            "snapshot 2 bob",
            "update 1 anne",
            "delete 2 null",
            "insert 5 bob",
            "truncate null null",
            "insert 1 al");
  }

  @Test
  void aChangeOutsideTheLogStopsItUntilAResetWhichBeginsWithATruncate() {
    history().run();
    source.rewrite("users", 7, "gus");

    assertThatThrownBy(() -> history().run())
        .hasMessageContainingAll(
            "it was rewritten, which a history cannot follow", "--table users");
    history().table("users").reset(false);
    history().run();

    assertThat(copy.history("users"))
        .containsExactly(
            "snapshot 1 ann", "snapshot 2 bob", "truncate null null", "snapshot 7 gus");
  }

  @Test
  void aHistoryIsNotTurnedIntoACurrentState() {
    history().run();

    assertThatThrownBy(() -> capture().write(WriteMode.MERGE).run())
        .hasMessageContaining("--write append");
    assertThat(copy.history("users")).hasSize(2);
  }

  private Pipeline history() {
    return capture().write(WriteMode.APPEND);
  }
}
