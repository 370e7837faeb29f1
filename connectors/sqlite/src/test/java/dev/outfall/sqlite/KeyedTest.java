package dev.outfall.sqlite;

import static dev.outfall.api.Operation.DELETE;
import static dev.outfall.api.Operation.TRUNCATE;
import static dev.outfall.api.sink.WriteMode.MERGE;
import static dev.outfall.api.sink.WriteMode.UPSERT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Special;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.io.Writer;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class KeyedTest extends SinkCase {
  private static final String FAMILY =
      """
      CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
      CREATE TABLE child (t_id REFERENCES t ON DELETE CASCADE);
      INSERT INTO t VALUES (1, 'a'), (2, 'b');
      INSERT INTO child VALUES ('1'), (99);
      """;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "CREATE TABLE t (id INTEGER, k TEXT, v TEXT, PRIMARY KEY (k, id)) WITHOUT ROWID",
        "CREATE TABLE t (id ANY, k ANY, v ANY, UNIQUE (id, k)) STRICT",
        "CREATE TABLE t (id TEXT, k, v, rowid, UNIQUE (id, k)); CREATE TRIGGER g AFTER UPDATE ON t BEGIN SELECT 1; END"
      })
  void randomChangesUnderACompositeKeyEndAsInAMap(String schema) {
    sql(out, schema);
    Writer writer = new Writer(policy(MERGE, "id", "k"), ID, ColumnType.TEXT.field("k", false), V);
    Random random = new Random(7);
    Map<String, String> model = new TreeMap<>();
    for (int epoch = 0; epoch < 6; epoch++) {
      List<List<?>> rows = new ArrayList<>();
      if (epoch == 3) {
        rows.add(row(TRUNCATE, null, null, null));
        model.clear();
      }
      for (int i = 0; i < 400; i++) {
        String key = i / 2 + "|k" + i % 2;
        int choice = random.nextInt(3);
        if (choice == 0) {
          rows.add(row(DELETE, i / 2, "k" + i % 2, null));
          model.remove(key);
        } else if (choice == 1) {
          rows.add(row(i / 2, "k" + i % 2, "e" + epoch));
          model.put(key, key + "|e" + epoch);
        }
      }
      writer.epoch(rows.toArray(List<?>[]::new));
    }

    assertThat(sql(out, "SELECT id, k, v FROM t").lines())
        .containsExactlyInAnyOrderElementsOf(model.values());
  }

  static Stream<List<Object>> lowAndHighVersions() {
    LocalDateTime noon = LocalDateTime.of(2024, 1, 1, 12, 0);
    Instant utc = noon.toInstant(ZoneOffset.UTC);
    return Stream.of(
        row(ColumnType.INT64.field("v", true), 9, 10),
        row(ColumnType.FLOAT64.field("v", true), Double.POSITIVE_INFINITY, Double.NaN),
        row(ColumnType.decimal("v", 30, 2, true), new BigDecimal("9.00"), new BigDecimal("10.00")),
        row(ColumnType.NUMBER.field("v", true), new BigDecimal("-1"), new BigDecimal("-0.5")),
        row(
            ColumnType.NUMBER.field("v", true),
            new BigDecimal("1e40"),
            new BigDecimal("1e40").add(BigDecimal.ONE)),
        row(V, "Z", "a"),
        row(V, "\uFFFD", "😀"),
        row(ColumnType.BINARY.field("v", true), new byte[] {1}, new byte[] {-1}),
        row(ColumnType.DATE.field("v", true), LocalDate.of(9999, 1, 1), LocalDate.of(10000, 1, 1)),
        row(ColumnType.DATE.field("v", true), Special.NEGATIVE_INFINITY, LocalDate.of(-5, 1, 1)),
        row(ColumnType.TIME.field("v", true), LocalTime.NOON, Special.END_OF_DAY),
        row(ColumnType.TIMESTAMP.field("v", true), noon, noon.plusNanos(1000)),
        row(ColumnType.INSTANT.field("v", true), utc, utc.plusNanos(1000)));
  }

  @ParameterizedTest
  @MethodSource("lowAndHighVersions")
  void theHigherVersionWinsByValueAndTheLaterOfTwoEqualOnes(List<Object> given) {
    Object low = given.get(1);
    Object high = given.get(2);
    Writer writer =
        new Writer(versioned(MERGE), ID, (Field) given.get(0), ColumnType.TEXT.field("w", true));

    writer.epoch(
        row(1, high, "old"),
        row(2, low, "old"),
        row(3, low, "old"),
        row(4, high, "old"),
        row(5, low, "old"));
    writer.epoch(
        row(1, low, "new"),
        row(2, high, "new"),
        row(3, low, "new"),
        row(DELETE, 4, low, null),
        row(DELETE, 5, high, null));

    assertThat(sql(out, "SELECT id, w FROM t")).isEqualTo("1|old\n2|new\n3|new\n4|old");
  }

  @Test
  void storedTimesInOtherSpellingsAreComparedByValueOrRefusedByName() {
    sql(
        out,
        """
        CREATE TABLE t (id INTEGER PRIMARY KEY, v);
        INSERT INTO t VALUES (1, '2024-01-01T13:00:00+02:00'), (2, '2024-01-01T12:00:00.5Z'), (3, NULL), (4, 'soon')""");
    Instant noon = Instant.parse("2024-01-01T12:00:00Z");
    Writer writer = new Writer(versioned(UPSERT), ID, ColumnType.INSTANT.field("v", true));

    writer.epoch(row(1, noon), row(2, noon), row(3, noon));

    assertThat(sql(out, "SELECT id FROM t WHERE v = '2024-01-01 12:00:00+00:00'"))
        .isEqualTo("1\n3");
    assertThatThrownBy(() -> writer.epoch(row(3, noon), row(4, noon)))
        .hasMessageContainingAll("id=4", "\"v\"", "soon");
  }

  @Test
  void aSoftDeleteMarksRowsOnceAndALaterUpsertClearsTheMark() {
    sql(out, FAMILY);
    Writer writer =
        new Writer(
            new WritePolicy(MERGE, List.of("id"), VersionRule.LAST_TO_ARRIVE, false, true), ID, V);

    writer.epoch(row(DELETE, 1, null), row(DELETE, 7, null));
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1|a|2024-05-06 07:08:09+00:00\n2|b|");

    sql(
        out,
        "UPDATE t SET _deleted_at = 'earlier' WHERE id = 1; INSERT INTO t VALUES (3, 'c', NULL)");
    writer.epoch(row(TRUNCATE, null, null), row(DELETE, 1, null), row(2, "back"));
    assertThat(sql(out, "SELECT * FROM t"))
        .isEqualTo("1|a|earlier\n2|back|\n3|c|2024-05-06 07:08:09+00:00");
  }

  @Test
  void deleteNeedsItsTableButOnlyTheKeyColumns() {
    WritePolicy delete = policy(WriteMode.DELETE, "id");
    assertThatThrownBy(() -> new Writer(delete, ID).epoch()).hasMessageContaining("no such table");
    closeSinks();
    sql(out, FAMILY);

    new Writer(delete, ColumnType.TEXT.field("other", true), ID).epoch(row("x", 2), row("y", 3));

    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1|a");
  }

  @Test
  void aTableOfKeyColumnsAloneTakesAKeyTwice() {
    Writer writer = new Writer(policy(UPSERT, "id"), ID);
    writer.epoch(row(1));
    writer.epoch(row(1), row(2));

    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1\n2");
  }

  @Test
  void keysMeetUnderTheCollationOfTheirIndex() {
    sql(
        out,
        "CREATE TABLE t (v); CREATE UNIQUE INDEX i ON t (v COLLATE NOCASE); INSERT INTO t VALUES ('a'), ('b')");

    new Writer(policy(MERGE, "v"), V).epoch(row("A"), row(DELETE, "B"));

    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("A");
  }

  @ParameterizedTest
  @ValueSource(strings = {"(id, v)", "(id) WHERE v > 0", "(id + 1)"})
  void aTableWithoutAUniqueIndexOnTheKeyIsRefusedWithTheStatementThatMendsIt(String index) {
    sql(out, "CREATE TABLE t (id, v); CREATE UNIQUE INDEX i ON t " + index);
    String mend = "CREATE UNIQUE INDEX \"t_id_key\" ON \"t\" (\"id\");";

    assertRefused(write(ID, 1).key("id").write(UPSERT), ErrorCode.CONFLICT, mend);

    sql(out, mend);
    write(ID, 1).key("id").write(UPSERT).run();
    assertThat(sql(out, "SELECT id FROM t")).isEqualTo("1");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CREATE UNIQUE INDEX i ON t (v); INSERT INTO t VALUES (0, 'v100')",
        "CREATE TRIGGER g BEFORE INSERT ON t WHEN new.id = 100 BEGIN SELECT RAISE(ABORT, 'no'); END",
        "INSERT INTO t VALUES (99, 'z'), (100, 'a'); CREATE TRIGGER g BEFORE UPDATE ON t BEGIN SELECT RAISE(IGNORE); END"
      })
  void aRowThatAnUpsertCannotStoreIsNamedAndNoOtherStays(String obstacle) {
    sql(out, "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);" + obstacle);
    Writer writer = new Writer(versioned(UPSERT), ID, V);

    assertThatThrownBy(
            () ->
                writer.epoch(
                    IntStream.range(1, 300).mapToObj(i -> row(i, "v" + i)).toArray(List<?>[]::new)))
        .hasMessageContaining("id=100,");

    writer.sink.abort();
    assertThat(sql(out, "SELECT count(*) FROM t WHERE id > 0 AND v LIKE 'v%'")).isEqualTo("0");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "SELECT 1 | t_id=1 would point at",
        "DELETE FROM child WHERE t_id = CAST(old.id AS TEXT) | removes rows of \"child\"",
        "SELECT RAISE(IGNORE) WHERE old.id = 1 | id=1, a trigger keeps"
      })
  void aDeleteNeitherCascadesNorLeavesANewDanglingReference(String trigger, String words) {
    sql(out, FAMILY + "CREATE TRIGGER g BEFORE DELETE ON t BEGIN " + trigger + "; END");
    Writer writer = new Writer(policy(MERGE, "id"), ID, V);
    writer.apply(row(DELETE, 2, null));
    writer.epoch(row(3, "c"));

    assertThatThrownBy(() -> writer.epoch(row(DELETE, 3, null), row(DELETE, 1, null)))
        .hasMessageContaining(words);

    writer.sink.abort();
    assertThat(sql(out, "SELECT id FROM t; SELECT * FROM child")).isEqualTo("1\n3\n1\n99");
  }

  @Test
  void aReferenceMayDangleWithinAnEpochButNotAtItsEnd() {
    sql(
        out,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, boss REFERENCES t); INSERT INTO t VALUES (9, 99)");
    Writer writer = new Writer(policy(MERGE, "id"), ID, ColumnType.INT64.field("boss", true));
    writer.apply(row(1, 2), row(9, 99));
    writer.epoch(row(2, null));
    writer.apply(row(DELETE, 2, null));
    writer.epoch(row(2, 1));

    assertThatThrownBy(() -> writer.epoch(row(1, 5))).hasMessageContaining("boss=5");

    writer.sink.abort();
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1|2\n2|1\n9|99");
  }
}
