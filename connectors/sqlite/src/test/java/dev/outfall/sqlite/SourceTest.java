package dev.outfall.sqlite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.engine.Pipeline;
import dev.outfall.fixtures.MemorySink;
import java.time.LocalDate;
import java.util.Optional;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SourceTest extends SqliteCase {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "INTEGER       | (1), (NULL)                     | INT64     | [1, null]                     | false",
        "NUMERIC(10,2) | (1.98), (3)                     | DECIMAL   | [1.98, 3.00]                  | false",
        "NUMERIC(20,2) | (123456789012345678)            | DECIMAL   | [123456789012345678.00]       | false",
        "NUMERIC(10,2) | (1.005), (3)                    | FLOAT64   | [1.005, 3.0]                  | true",
        "NUMERIC(3,2)  | (10)                            | INT64     | [10]                          | true",
        "NUMERIC       | (0.1), (9007199254740993)       | NUMBER    | [0.1, 9007199254740993]       | false",
        "INTEGER       | (0.5), (9007199254740993)       | NUMBER    | [0.5, 9007199254740993]       | true",
        "INTEGER       | (1), (''), (2.5)                | TEXT      | [1, , 2.5]                    | true",
        "BOOLEAN       | (0), (2)                        | INT64     | [0, 2]                        | true",
        "DATETIME      | ('2021-01-01 00:00:00')         | TIMESTAMP | [2021-01-01T00:00]            | false",
        "DATETIME      | ('2021-01-01T00:00:00')         | TEXT      | [2021-01-01T00:00:00]         | true",
        "DATETIME      | (1700000000)                    | INT64     | [1700000000]                  | true",
        "DATE          | ('2023-02-30'), ('')            | TEXT      | [2023-02-30, ]                | true",
        "JSON          | ('{}'), ('{')                   | TEXT      | [{}, {]                       | true",
        "TEXT          | ('1'), (x'00ff')                | TEXT      | [1, X'00FF']                  | true",
        "``            | (1), (2.5)                      | FLOAT64   | [1.0, 2.5]                    | true",
        "``            | (1), (2.0), ('a'), (x'')        | TEXT      | [1, 2.0, a, X'']              | true",
        "``            | (NULL)                          | TEXT      | [null]                        | false",
        "MY MONEY(4)   | (1)                             | INT64     | [1]                           | false"
      })
  void aColumnTakesATypeThatHoldsEveryValueAndACopyKeepsItExactly(
      String declared, String values, ColumnType type, String expected, boolean warns) {
    sql(in, "CREATE TABLE t (v " + declared + "); INSERT INTO t VALUES " + values);

    MemorySink sink = read(from());
    assertThat(ColumnType.of(sink.resource("t").fields().get(0))).isEqualTo(type);
    assertThat(sink.rows("t").stream().map(row -> row.get(0)).toList()).hasToString(expected);

    assertThat(copy().run().warnings()).hasSize(warns ? 1 : 0);
    String everything =
        "SELECT type FROM pragma_table_info('t'); SELECT typeof(v), quote(v) FROM t";
    assertThat(sql(out, everything)).isEqualTo(sql(in, everything));
  }

  @Test
  void aNumberAndTextThatLookAlikeArriveAsTextWithAWarning() {
    sql(in, "CREATE TABLE t (v ANY) STRICT; INSERT INTO t VALUES (1), ('1'), ('007')");

    assertThat(copy().run().warnings()).singleElement().asString().contains("look alike");
    assertThat(sql(out, "SELECT quote(v) FROM t")).isEqualTo("'1'\n'1'\n'007'");
  }

  @Test
  void keysNotNullLengthsAndGeneratedValuesAreRead() {
    sql(
        in,
        """
        CREATE TABLE t (a VARCHAR(2) NOT NULL, b INT, c VARCHAR(2), d AS (b + 1), PRIMARY KEY (b, a)) WITHOUT ROWID;
        INSERT INTO t VALUES ('éé', 1, 'long')""");

    MemorySink sink = read(from());

    assertThat(sink.resource("t").key()).containsExactly("b", "a");
    assertThat(sink.resource("t").fields())
        .extracting(Field::isNullable)
        .containsExactly(false, false, true, true);
    assertThat(sink.resource("t").fields())
        .extracting(f -> FieldNote.MAX_LENGTH.of(f).orElse(""))
        .containsExactly("2", "", "", "");
    assertThat(sink.rows("t")).containsExactly(row("éé", 1L, "long", 2L));
  }

  @Test
  void aKeyThatHoldsNullIsDroppedAndItsRowsArrive() {
    sql(in, "CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES (NULL), (NULL)");

    assertThat(copy().run().warnings()).singleElement().asString().contains("holds NULL");
    assertThat(sql(out, "SELECT count(*) FROM t")).isEqualTo("2");
  }

  @Test
  void invalidTextIsRefusedByRow() {
    sql(
        in,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (7, CAST(x'61ff' AS TEXT))");

    assertRefused(copy(), ErrorCode.BAD_ROW, "id=7", "\"v\"", "not valid Unicode");
  }

  @Test
  void aFileInUtf16IsReadAndWritten() {
    sql(
        in,
        "PRAGMA encoding = 'UTF-16be'; CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('é😀'), ('')");
    sql(out, "PRAGMA encoding = 'UTF-16le'; CREATE TABLE other (v)");
    copy().run();

    assertThat(sql(out, "SELECT quote(v) FROM t")).isEqualTo("'é😀'\n''");
  }

  @Test
  void viewsAreReadOnlyByNameAndInternalTablesNever() {
    sql(
        in,
        """
        CREATE TABLE sqliteish (id INTEGER PRIMARY KEY AUTOINCREMENT); INSERT INTO sqliteish VALUES (1);
        CREATE VIRTUAL TABLE words USING fts5(body); INSERT INTO words VALUES ('hi');
        CREATE VIEW v AS SELECT id FROM sqliteish UNION ALL SELECT '007'""");

    MemorySink all = read(from());
    assertThat(all.tables()).containsExactly("sqliteish", "words");
    assertThat(all.rows("words")).containsExactly(row("hi"));
    copy().table("v").run();
    assertThat(sql(out, "SELECT quote(id) FROM v")).isEqualTo("1\n'007'");
  }

  @Test
  void aQueryIsReadInItsOrder() {
    sql(in, "CREATE TABLE t (day DATE); INSERT INTO t VALUES ('2024-01-01'), ('2024-01-02')");

    assertThat(
            read(from().query("/* ; */ SELECT day, ';' AS \"a;\" FROM t ORDER BY 1 DESC; -- end"))
                .rows("query"))
        .containsExactly(row(LocalDate.of(2024, 1, 2), ";"), row(LocalDate.of(2024, 1, 1), ";"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM t",
        "SELECT 1; DELETE FROM t",
        "WITH x AS (SELECT 1) DELETE FROM t RETURNING v",
        "SELECT ?",
        "",
        "SELECT nothing"
      })
  void aQueryThatIsNotOneSelectIsRefusedAndChangesNothing(String query) {
    sql(in, "CREATE TABLE t (v); INSERT INTO t VALUES (1)");

    assertThat(copy().query(query).start().await().error().orElseThrow().code())
        .isIn(ErrorCode.USAGE, ErrorCode.BAD_INPUT);
    assertThat(sql(in, "SELECT count(*) FROM t")).isEqualTo("1");
    assertThat(out).doesNotExist();
  }

  @Test
  void allTablesComeFromOneSnapshot() {
    sql(
        in,
        "PRAGMA journal_mode = WAL; CREATE TABLE a (v); CREATE TABLE b (v); INSERT INTO a VALUES (1)");
    MemorySink sink =
        new MemorySink() {
          @Override
          public Optional<Progress> open(SinkContext context) {
            sql(in, "DELETE FROM a; INSERT INTO b VALUES (1)");
            return Optional.empty();
          }
        };

    from().to(sink).allocator(allocator).run();

    assertThat(sink.rows("a")).hasSize(1);
    assertThat(sink.rows("b")).isEmpty();
  }

  private Pipeline from() {
    return Pipeline.from("sqlite:" + in);
  }
}
