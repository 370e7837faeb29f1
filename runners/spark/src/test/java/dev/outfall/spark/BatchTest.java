package dev.outfall.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.fixtures.FaultySinks;
import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class BatchTest extends SparkCase {
  @ParameterizedTest
  @EnumSource
  void ofATaskThatIsRetriedOneAttemptIsCommitted(Kind kind) {
    SharedDestination to = kind.create(folder);
    // An attempt that has prepared and is then lost is also what a speculative twin leaves.
    FaultySinks.Plan plan =
        new FaultySinks.Plan(to.address())
            .failAfter("apply", 3)
            .failAfter("prepare", 2)
            .failBefore("commit", 1)
            .failAfter("commit", 2);

    write(SPARK.range(1, 6_001, 1, 3), "append", plan.address(), "batch-rows", "500");

    assertThat(plan.faultsLeft()).isEmpty();
    assertThat(to.ids("t")).isEqualTo("6000|6000|1|6000");
    assertThat(to.staged().get()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void anOverwriteShowsWholeOrNotAtAll(Kind kind) {
    SharedDestination to = kind.create(folder);
    write(SPARK.range(10), "append", to.address());
    write(SPARK.range(100, 105), "overwrite", to.address());
    Dataset<Row> failing =
        SPARK.range(0, 9, 1, 3).selectExpr("if(id = 8, raise_error('broken'), id) AS id");

    assertThatThrownBy(() -> write(failing, "overwrite", to.address()))
        .hasMessageContaining("broken");
    assertThat(to.ids("t")).isEqualTo("5|5|100|104");

    write(SPARK.range(0), "overwrite", to.address());
    assertThat(to.sql("SELECT count(*) FROM [t]")).isEqualTo("0");
  }

  @Test
  void manyWritersAppendToReplaceAndUpsertAnIcebergTable() {
    SharedDestination to = SharedDestination.iceberg(folder);
    FaultySinks.Plan plan =
        new FaultySinks.Plan(to.address()).failAfter("prepare", 2).failAfter("commit", 2);

    write(SPARK.range(0, 900, 1, 3), "append", plan.address());
    write(SPARK.range(500, 600, 1, 3), "overwrite", plan.address());
    write(SPARK.range(600, 650, 1, 3), "append", plan.address());
    write(SPARK.range(640, 700, 1, 3), "append", plan.address(), "key", "id", "write", "upsert");

    assertThat(plan.faultsLeft()).isEmpty();
    assertThat(to.ids("t")).isEqualTo("200|200|500|699");
    assertThat(to.staged().get()).isEmpty();
  }

  @Test
  void theKeyedModesSettleEachKey() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);

    write(
        SPARK.range(0, 1000, 1, 3).selectExpr("id % 10 AS `the.id`", "id AS v"),
        "append",
        to.address(),
        "key",
        "the.id",
        "version-column",
        "v");
    write(
        SPARK.range(3).selectExpr("id AS `the.id`"),
        "append",
        to.address(),
        "key",
        "the.id",
        "write",
        "delete");
    assertThat(to.sql("SELECT count(*), min(v), max(v) FROM t")).isEqualTo("7|993|999");

    write(
        SPARK.range(4).selectExpr("id", "false AS gone"),
        "append",
        to.address(),
        "into",
        "u",
        "key",
        "id");
    write(
        SPARK.range(2, 6).selectExpr("id", "id = 3 AS gone"),
        "append",
        to.address(),
        "into",
        "u",
        "key",
        "id",
        "deleted-column",
        "gone");
    assertThat(to.sql("SELECT string_agg(id::text, ',' ORDER BY id) FROM u"))
        .isEqualTo("0,1,2,4,5");
  }

  @Test
  void anOlderRowDoesNotBringBackAKeyThatTheSameWriteDeletes() {
    SharedDestination to = Kind.MYSQL.create(folder);
    // The versions fall. At the highest, the even keys are deleted.
    Dataset<Row> rows =
        SPARK.range(0, 12, 1, 1).selectExpr("id % 4 AS id", "-id AS v", "id IN (0, 2) AS gone");

    write(
        rows,
        "append",
        to.address(),
        "key",
        "id",
        "version-column",
        "v",
        "deleted-column",
        "gone",
        "batch-rows",
        "1");

    assertThat(to.ids("t")).isEqualTo("2|2|1|3");
  }

  @Test
  void aDeleteInOneRoutedTableDoesNotKeepItsKeyOutOfAnother() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows =
        SPARK.range(0, 2, 1, 1).selectExpr("7 AS id", "id AS shop", "-id AS v", "id = 0 AS gone");
    Map<String, String> options = options(to.address(), "into", "t{shop}", "key", "id");
    options.putAll(
        Map.of("version-column", "v", "deleted-column", "gone", "per-destination", "true"));

    rows.write().format("outfall").options(options).mode("append").save();

    assertThat(to.ids("t1")).isEqualTo("1|1|7|7");
  }

  @Test
  void twoRowsOfOneKeyAreRefusedUnlessTheyAreAlike() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows = SPARK.range(0, 20, 1, 2).selectExpr("id % 10 AS id", "id AS v");

    assertThatThrownBy(() -> write(rows, "append", to.address(), "key", "id"))
        .hasMessageContaining("version-column");
    write(rows.select("id"), "append", to.address(), "key", "id");

    assertThat(to.ids("t")).isEqualTo("10|10|0|9");
  }

  @Test
  void rowsMayTieOnlyBelowTheHighestVersionOfARenamedKey() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows = SPARK.range(0, 3, 1, 1).selectExpr("7 AS k", "id DIV 2 AS v", "id AS n");
    String[] options = {"key", "k", "rename", "k=id", "version-column", "v"};

    assertThatThrownBy(() -> write(rows.where("n < 2"), "append", to.address(), options))
        .hasMessageContaining("two rows have the same k, v");
    write(rows, "append", to.address(), options);

    assertThat(to.sql("TABLE t")).isEqualTo("7|1|2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      k COLLATE UTF8_LCASE                        | STRING COLLATE UTF8_BINARY
      k COLLATE UTF8_BINARY_RTRIM                 | STRING COLLATE UTF8_BINARY
      array(k COLLATE UNICODE_CI)                 | ARRAY<STRING COLLATE UTF8_BINARY>
      """)
  void aKeyWithACollationIsRefusedUntilItIsCast(String key, String plain) {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows =
        SPARK.sql(
            "SELECT %s AS k, n FROM VALUES ('a', 1), ('A', 2), ('a ', 3), ('a', 4) AS t (k, n)"
                .formatted(key));
    Dataset<Row> cast = rows.selectExpr("cast(k AS " + plain + ") AS k", "n");

    assertThatThrownBy(() -> write(rows, "append", to.address(), "key", "k"))
        .hasMessageContaining("the key column \"k\" has a collation");
    write(cast, "append", to.address(), "key", "k", "version-column", "n");

    assertThat(to.sql("SELECT n FROM t ORDER BY n")).isEqualTo("2\n3\n4");
  }

  /** The first two rows tie, and Spark's order does not end with them. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      7                           | if(id < 2, 'a', 'B') COLLATE UTF8_LCASE | batch-rows | 1
      7                           | if(id < 2, '10', '9')                   | cast       | v=int32
      7                           | id DIV 2                                | where      | n < 2
      7                           | id DIV 2                                | into       | t{v}
      if(id = 2, -0D, 0D)         | 1                                       | batch-rows | 2
      array(if(id = 2, -0D, 0D))  | 1                                       | batch-rows | 9
      """)
  void aTieIsFoundAmongTheRowsAsTheyArrive(String key, String version, String name, String value) {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows =
        SPARK
            .sql("SELECT * FROM VALUES (0), (2), (1) AS t (id)")
            .coalesce(1)
            .selectExpr(key + " AS k", version + " AS v", "id AS n");
    String[] options = {"key", "k", "version-column", "v", "per-destination", "true", name, value};

    assertThatThrownBy(() -> write(rows, "append", to.address(), options))
        .hasMessageContaining("two rows have the same k, v");
  }

  @Test
  void aKeyIsCastFromTextOnlyBeforeTheShuffle() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows =
        SPARK
            .range(3)
            .selectExpr("format_string('2024-01-01T0%d:00:00+0%d:00', id, id) AS k", "id");

    assertThatThrownBy(() -> write(rows, "append", to.address(), "key", "k", "cast", "k=instant"))
        .hasMessageContaining("Cast the key in the job");
    Dataset<Row> cast = rows.selectExpr("timestamp(k) AS k", "id");
    write(cast, "append", to.address(), "key", "k", "version-column", "id");

    assertThat(to.sql("TABLE t")).isEqualTo("2024-01-01 00:00:00+00|2");
  }

  @Test
  void rowsThatDifferOnlyInWhatDoesNotArriveDoNotTie() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Dataset<Row> rows = SPARK.range(3).selectExpr("x'07' AS k", "id DIV 2 AS v", "id AS n");

    write(rows, "append", to.address(), "key", "k", "exclude", "n", "where", "v = 0");

    assertThat(to.sql("TABLE t")).isEqualTo("\\x07|0");
  }

  @Test
  void anOverwriteFailsIfNoWriterHasAGoodRow() {
    SharedDestination to = Kind.PARQUET.create(folder);
    String bad = "if(id < %d, cast(x'ff' AS string), 'a') AS note";
    write(
        SPARK.range(0, 4, 1, 2).selectExpr("id", bad.formatted(3)),
        "overwrite",
        to.address(),
        "skip-bad-rows",
        "true");
    Dataset<Row> allBad = SPARK.range(0, 4, 1, 2).selectExpr("id", bad.formatted(4));

    assertThatThrownBy(() -> write(allBad, "overwrite", to.address(), "skip-bad-rows", "true"))
        .hasMessageContaining("every row is bad");

    assertThat(to.ids("t")).isEqualTo("1|1|3|3");
    assertThat(to.staged().get()).isEmpty();
  }

  @Test
  void sqlKeepsEveryValue() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    SPARK.sql(
        """
        CREATE TABLE kinds (b BOOLEAN, t TINYINT, s SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, small DECIMAL(10,2), big DECIMAL(38,3), text VARCHAR(9),
          bytes BINARY, day DATE, wall TIMESTAMP_NTZ, moment TIMESTAMP, span INTERVAL DAY TO SECOND, nested STRUCT<a: ARRAY<INT>, m: MAP<STRING, DATE>>, nothing STRING)
        USING outfall OPTIONS (to '%s', into 'kinds')"""
            .formatted(to.address()));

    for (String verb : List.of("INTO", "OVERWRITE")) {
      SPARK.sql(
          "INSERT "
              + verb
              + """
           kinds VALUES (true, -8, 300, 70000, 9223372036854775807, 1.5, 'NaN'::double, -12.34, 12345678901234567890123456789012345.678, 'é😀', x'00ff',
            DATE '0001-01-01', TIMESTAMP_NTZ '2024-03-10 02:30:00.123456', TIMESTAMP '1500-01-01 09:00:00.000001+09:00', INTERVAL '1 00:00:01' DAY TO SECOND,
            named_struct('a', array(1, NULL), 'm', map('k"', DATE '2024-02-29')), NULL)
          """);
    }
    SPARK.sql("DROP TABLE kinds");

    assertThat(to.sql("TABLE kinds"))
        .isEqualTo(
            "t|-8|300|70000|9223372036854775807|1.5|NaN|-12.34|12345678901234567890123456789012345.678|é😀|\\x00ff|0001-01-01"
                + "|2024-03-10 02:30:00.123456|1500-01-01 00:00:00.000001+00|PT24H1S|{\"a\":[1,null],\"m\":{\"k\\\"\":\"2024-02-29\"}}|");
  }

  @ParameterizedTest
  @EnumSource
  void rowsAreRoutedAndARetriedTaskDoublesNoDeadLetter(Kind kind) {
    SharedDestination to = kind.create(folder);
    FaultySinks.Plan letters =
        new FaultySinks.Plan(to.address()).failAfter("prepare", 1).failAfter("commit", 1);
    Dataset<Row> rows =
        SPARK
            .range(0, 90, 1, 3)
            .selectExpr(
                "id",
                "if(id % 30 = 0, NULL, id % 2) AS side",
                "if(id = 7, cast(x'ff' AS string), 'é') AS note");

    write(rows, "append", to.address(), "into", "t_{side}", "dead-letter", letters.address());

    assertThat(to.ids("t_0") + " " + to.ids("t_1")).isEqualTo("42|42|2|88 44|44|1|89");
    String id = kind == Kind.MYSQL ? "json_value(`row`, '$.id')" : "\"row\" ->> 'id'";
    assertThat(
            to.sql("SELECT " + id + ", destination, error FROM [dead_letters] ORDER BY 1")
                .replace("NULL|", "|")
                .lines())
        .containsExactly(
            "0||column \"side\" is NULL, which names no destination",
            "30||column \"side\" is NULL, which names no destination",
            "60||column \"side\" is NULL, which names no destination",
            "7|t_1|column \"note\" holds bytes that are not UTF-8");
  }

  @Test
  void whatCannotKeepTheGuaranteeIsRefusedBeforeAnyTask() {
    Dataset<Row> rows = SPARK.range(3).selectExpr("cast(raise_error('a task ran') AS int) AS id");

    assertThatThrownBy(() -> write(rows, "append", "sqlite:" + folder.resolve("x.db")))
        .hasMessageContaining("does not take many writers");
    assertThatThrownBy(() -> write(rows, "append", folder + "/", "write", "merge", "key", "id"))
        .hasMessageContaining("no write mode merge");
    assertThatThrownBy(() -> write(rows, "overwrite", folder + "/", "write", "append"))
        .hasMessageContaining("Spark's mode replaces the table");
    assertThatThrownBy(() -> rows.write().format("outfall").mode("append").save(folder + "/"))
        .hasMessageContaining("the option into is not set");
    assertThatThrownBy(
            () -> write(SPARK.sql("SELECT parse_json('1') AS v"), "append", folder + "/"))
        .hasMessageContaining("\"v\" holds the type VARIANT");
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void nestedValuesKeepTheirShapeInParquet() {
    SharedDestination to = Kind.PARQUET.create(folder);
    SPARK
        .sql("SELECT named_struct('a', array(1, NULL), 'm', map('k', DATE '2024-02-29')) AS n")
        .write()
        .format("outfall")
        .option("to", to.address())
        .option("into", "t")
        .mode("append")
        .save();

    assertThat(to.sql("SELECT typeof(n), n FROM [t]"))
        .isEqualTo(
            "STRUCT(a INTEGER[], m MAP(VARCHAR, DATE))|{'a': [1, NULL], 'm': {k=2024-02-29}}");
  }
}
