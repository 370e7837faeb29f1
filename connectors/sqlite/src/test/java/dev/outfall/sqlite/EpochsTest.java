package dev.outfall.sqlite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EpochsTest extends SinkCase {
  private static final WritePolicy APPEND = policy(WriteMode.APPEND);

  @Test
  void lookingAndForgettingCreateNothing() {
    assertThat(unopened().peek()).isEmpty();
    unopened().forget("p", Progress.ALL_TABLES);
    assertThat(folder).isEmptyDirectory();

    write(ID, 1).run();
    assertThat(unopened().peek()).isEmpty();
    unopened().forget("p", Progress.ALL_TABLES);
    assertThat(sql(out, "SELECT name FROM sqlite_schema")).isEqualTo("t");
  }

  @Test
  void noLockIsHeldBeforeOrBetweenEpochsAndOnlyTheFirstNeedsAnEmptyTable() {
    Writer writer =
        new Writer(
            new WritePolicy(WriteMode.APPEND, List.of(), VersionRule.LAST_TO_ARRIVE, true, false),
            ID);
    sql(out, "CREATE TABLE other (v)");
    writer.epoch(row(1));
    writer.follow(List.of(new SchemaChange.Added(V)), ID, V);
    sql(out, "DROP TABLE other");
    writer.epoch(row(2, "b"));

    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1|\n2|b");
    assertThat(unopened().peek().get(0).checkpoint())
        .isEqualTo(commitOf(1).checkpoint().orElseThrow());
  }

  @Test
  void aStalledRunIsFencedBeforeItMeetsItsSuccessorsRows() {
    WritePolicy keyed = policy(WriteMode.APPEND, "id");
    Writer stale = new Writer(keyed, ID);
    new Writer(keyed, ID).epoch(row(1));

    assertThatThrownBy(() -> stale.apply(row(1), row(2)))
        .isInstanceOfSatisfying(
            OutfallException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.FENCED));
    assertThat(stale.sink.commit(commitOf(0))).isEqualTo(CommitOutcome.FENCED);
    assertThat(sql(out, "INSERT INTO t VALUES (3); SELECT * FROM t")).isEqualTo("1\n3");
  }

  @Test
  void aResetFencesALiveRun() {
    Writer writer = new Writer(APPEND, ID);
    writer.epoch(row(1));

    unopened().forget("p", T::equals);

    assertThat(writer.commit(1)).isEqualTo(CommitOutcome.FENCED);
    assertThat(sql(out, "SELECT progress IS NULL FROM _outfall_checkpoints")).isEqualTo("1");
  }

  @Test
  void aCommitWhoseAnswerWasLostIsFoundAndWritesNothingTwice() {
    new Writer(APPEND, ID).epoch(row(1));

    Writer next = new Writer(APPEND, ID);
    assertThat(next.found.orElseThrow().epoch()).isEqualTo(commitOf(0).epoch());
    assertThat(next.sink.commit(commitOf(0))).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    next.follow(List.of(new SchemaChange.Added(V)), ID, V);
    next.apply(row(1, "again"));
    assertThat(next.commit(0)).isEqualTo(CommitOutcome.ALREADY_COMMITTED);
    next.epoch(row(2, "b"));

    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1|\n2|b");
  }

  @Test
  void anEpochThatWasNotPreparedHereFailsAndMovesNothing() {
    Writer writer = new Writer(APPEND, ID);
    writer.epoch(row(1));
    writer.apply(row(2));

    assertThat(writer.sink.commit(commitOf(1))).isInstanceOf(CommitOutcome.Failed.class);

    assertThat(new Writer(APPEND, ID).found.orElseThrow().epoch().number()).isZero();
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1");
  }

  @Test
  void aBusyFileIsAFaultThatMayPass() {
    Writer first = new Writer(APPEND, ID);
    first.apply(row(1));

    assertThatThrownBy(() -> new Writer(APPEND, ID))
        .isInstanceOfSatisfying(OutfallException.class, e -> assertThat(e.retryable()).isTrue());
    first.epoch();
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1");
  }

  @Test
  void aTableFollowsItsSourceAndKeepsAllThatBelongsToIt() {
    sql(
        out,
        """
        CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, -- a, (comment
          "pri""cé" NUMERIC (10, 2) CHECK ("pri""cé" <> 7), v TEXT NOT NULL, twice AS (id * 2));
        CREATE INDEX by_v ON t (v);
        CREATE VIEW prices AS SELECT "pri""cé", twice FROM t;
        CREATE TABLE log (id REFERENCES t);
        INSERT INTO t VALUES (1, 1.5, 'a'), (50, 0, 'z');
        DELETE FROM t WHERE id = 50;
        CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT INTO log VALUES (new.id); END""");
    Field wide = ColumnType.decimal("pri\"cé", 30, 3, true);
    Field added = ColumnType.DATE.field("day", false);
    List<SchemaChange> changes =
        List.of(
            new SchemaChange.Widened(wide),
            new SchemaChange.Relaxed("v"),
            new SchemaChange.Added(added));
    Writer writer = new Writer(policy(WriteMode.UPSERT, "id"), ID, V);

    writer.follow(changes, ID, wide, added);
    writer.epoch(row(2, new BigDecimal("12345678901234567890.123"), LocalDate.of(2024, 1, 2)));
    String schema = sql(out, ".schema\n");
    writer.follow(changes, ID, wide, added);
    writer.epoch();

    assertThat(sql(out, ".schema\n")).isEqualTo(schema).contains("by_v", "<> 7", "REFERENCES t");
    assertThat(
            sql(
                out,
                "SELECT * FROM prices; SELECT * FROM log; SELECT seq FROM sqlite_sequence; SELECT v, day FROM t; PRAGMA integrity_check"))
        .isEqualTo("1.500|2\n12345678901234567890.123|4\n2\n50\na|\n|2024-01-02\nok");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(id INTEGER PRIMARY KEY)",
        "(id DECIMAL_TEXT(20,1) PRIMARY KEY) WITHOUT ROWID",
        "(id INT UNIQUE) STRICT"
      })
  void aWidenedKeyStillMeetsItsRows(String definition) {
    sql(out, "CREATE TABLE t " + definition + "; INSERT INTO t VALUES (1)");
    Field wide = ColumnType.decimal("id", 30, 2, false);
    Writer writer = new Writer(policy(WriteMode.UPSERT, "id"), ID);

    writer.follow(List.of(new SchemaChange.Widened(wide)), wide);
    writer.epoch(row(new BigDecimal("1.00")), row(new BigDecimal("2.50")));

    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1.00\n2.50");
  }

  @Test
  void aColumnThatAlreadyHoldsTheWiderValuesIsLeftAlone() {
    sql(out, "CREATE TABLE t (id SMALLINT)");
    Writer writer = new Writer(APPEND, ID);

    writer.follow(List.of(new SchemaChange.Widened(ID)), ID);
    writer.epoch(row(Long.MAX_VALUE));

    assertThat(sql(out, "SELECT id, type FROM t, pragma_table_info('t')"))
        .isEqualTo(Long.MAX_VALUE + "|SMALLINT");
  }
}
