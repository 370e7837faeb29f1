package dev.outfall.sqlite.sink;

import static dev.outfall.api.ColumnType.INT64;
import static dev.outfall.api.ColumnType.TEXT;
import static dev.outfall.api.sink.WriteMode.APPEND;
import static dev.outfall.api.sink.WriteMode.REPLACE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ErrorCode;
import dev.outfall.sqlite.SqliteCase;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TablesTest extends SqliteCase {
  private static final Field ID = INT64.field("id", true);
  private static final String FAMILY =
      """
      CREATE TABLE t (id INTEGER PRIMARY KEY);
      CREATE TABLE child (t_id REFERENCES T ON DELETE CASCADE);
      INSERT INTO t VALUES (1), (2);
      INSERT INTO child VALUES (1), (NULL), (99);
      """;

  @Test
  void aNewTableGetsItsTypesNotNullAndKeyWhateverItsNames() {
    write(
            List.of(
                TEXT.field("se\"lect ?", false), INT64.field("order", true), TEXT.field("é", true)),
            List.of(row("a", 1, null)))
        .key("order", "se\"lect ?")
        .into("it's; a table")
        .run();

    assertThat(
            sql(out, "SELECT name, type, \"notnull\", pk FROM pragma_table_info('it''s; a table')"))
        .isEqualTo("se\"lect ?|TEXT|1|2\norder|INTEGER|1|1\né|TEXT|0|0");
    assertThat(sql(out, "SELECT * FROM \"it's; a table\"")).isEqualTo("a|1|");
  }

  @Test
  void aTableThatHoldsRowsNeedsAMode() {
    write(ID, 1, 2).run();
    assertRefused(write(ID, 3), ErrorCode.CONFLICT, "already holds 2 rows", "--write");

    write(ID, 3).write(APPEND).run();
    assertThat(sql(out, "SELECT group_concat(id) FROM t")).isEqualTo("1,2,3");
  }

  @Test
  void replaceKeepsViewsIndexesTriggersAndTheRowsThatPointAtTheTable() {
    sql(
        out,
        FAMILY
            + """
        CREATE VIEW doubled AS SELECT id * 2 FROM t;
        CREATE INDEX descending ON t (id DESC);
        CREATE TABLE log (word UNIQUE);
        CREATE TRIGGER noted AFTER INSERT ON t BEGIN INSERT OR IGNORE INTO log VALUES ('new'); END""");
    String schema = sql(out, ".schema\n");

    write(ID, 1, 3).write(REPLACE).run();

    assertThat(sql(out, ".schema\n")).isEqualTo(schema);
    assertThat(
            sql(
                out,
                "SELECT * FROM doubled ORDER BY 1; SELECT count(*) FROM child; SELECT * FROM log"))
        .isEqualTo("2\n6\n3\nnew");
  }

  @Test
  void replaceFromNoRowsEmptiesTheTable() {
    write(ID, 1).run();
    write(ID).write(REPLACE).run();

    assertThat(sql(out, "SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void aRunThatWouldLeaveANewDanglingReferenceIsRefused() {
    sql(out, FAMILY);

    assertRefused(write(ID, 2).write(REPLACE), ErrorCode.CONFLICT, "\"child\"", "t_id=1");
    assertRefused(
        write(INT64.field("t_id", true), 5).into("child").write(APPEND),
        ErrorCode.CONFLICT,
        "t_id=5");
  }

  @Test
  void aParentAndItsChildCanBeReplacedTogether() {
    sql(out, FAMILY);
    sql(
        in,
        "CREATE TABLE child (t_id); CREATE TABLE t (id); INSERT INTO child VALUES (7); INSERT INTO t VALUES (7)");

    copy().write(REPLACE).run();

    assertThat(sql(out, "SELECT * FROM t, child; PRAGMA foreign_key_check")).isEqualTo("7|7");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "DELETE FROM child WHERE t_id = old.id | removes rows of \"child\"",
        "SELECT RAISE(IGNORE) | keeps its rows"
      })
  void replaceIsRefusedWhereATriggerWouldSpoilIt(String body, String words) {
    sql(out, FAMILY + "CREATE TRIGGER spoil BEFORE DELETE ON t BEGIN " + body + "; END");

    assertRefused(write(ID, 1, 2).write(REPLACE), ErrorCode.CONFLICT, words);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CREATE TABLE t (id UNIQUE); INSERT INTO t VALUES (100)",
        "CREATE TABLE t (id UNIQUE ON CONFLICT IGNORE); INSERT INTO t VALUES (100)",
        "CREATE TABLE t (id UNIQUE ON CONFLICT REPLACE); INSERT INTO t VALUES (100); CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT 1; END",
        "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT REPLACE); INSERT INTO t VALUES (100)",
        "CREATE TABLE t (id INTEGER CHECK (id <> 100)) STRICT",
        "CREATE TABLE t (id CHECK (id <> 100))",
        "CREATE TABLE t (id); CREATE TRIGGER g BEFORE INSERT ON t WHEN new.id = 100 BEGIN SELECT RAISE(IGNORE); END",
        "CREATE TABLE t (id); CREATE TRIGGER g BEFORE INSERT ON t WHEN new.id = 100 BEGIN SELECT RAISE(ROLLBACK, 'no'); END"
      })
  void aRowThatTheTableRejectsOrSwallowsIsNamed(String schema) {
    sql(out, schema);

    assertRefused(
        write(ID, IntStream.rangeClosed(1, 300).boxed().toArray()).write(APPEND),
        ErrorCode.BAD_ROW,
        "in row 100,");
  }

  @Test
  void nullInARowIdIsRefusedRatherThanNumbered() {
    sql(out, "CREATE TABLE t (id INTEGER PRIMARY KEY)");

    assertRefused(write(ID, 1, null), ErrorCode.BAD_ROW, "row 2", "cannot hold NULL");
  }

  @Test
  void identityValuesAreKeptAndGeneratedColumnsAreNotWritten() {
    sql(out, "CREATE TABLE t (ID INTEGER PRIMARY KEY AUTOINCREMENT, twice AS (id * 2))");
    write(List.of(ID, INT64.field("twice", true)), List.of(row(40, 80))).run();

    assertThat(sql(out, "DELETE FROM t RETURNING *; INSERT INTO t DEFAULT VALUES RETURNING id"))
        .isEqualTo("40|80\n41");
  }

  @Test
  void namesThatDifferOnlyInCaseAreRefusedNamingBoth() {
    assertRefused(
        write(List.of(ID, INT64.field("ID", true)), List.of()),
        ErrorCode.CONFLICT,
        "\"id\"",
        "\"ID\"");
  }

  @Test
  void aViewOrAVirtualTableIsRefusedAsTheDestination() {
    sql(out, "CREATE VIEW t AS SELECT 1 AS id; CREATE VIRTUAL TABLE words USING fts5(id)");

    assertRefused(write(ID, 1), ErrorCode.CONFLICT, "t is a view");
    assertRefused(write(ID, 1).into("words"), ErrorCode.CONFLICT, "words is a virtual table");
  }

  @Test
  void aFailureInOneTableUndoesTheOthers() {
    sql(
        in,
        "CREATE TABLE a (id); CREATE TABLE b (id); CREATE TABLE c (id); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO c VALUES (NULL)");
    sql(out, "CREATE TABLE b (id); INSERT INTO b VALUES (9); CREATE TABLE c (id NOT NULL)");

    assertRefused(copy().write(REPLACE).parallelism(1), ErrorCode.BAD_ROW, "NOT NULL", "c.id");
  }

  @Test
  void aFailedRunRemovesTheFileThatItMade() {
    assertRefused(write(ID, 1, 1).key("id"), ErrorCode.BAD_ROW, "id=1", "UNIQUE");
    assertThat(folder).isEmptyDirectory();
  }
}
