package dev.outfall.spark;

import static dev.outfall.fixtures.Programs.environment;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.fixtures.RedisServer;
import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.nio.file.Files;
import java.util.Map;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;
import org.assertj.core.util.Throwables;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MasksTest extends SparkCase {
  private static final String VARIABLE = "OUTFALL_MASK_KEY";

  private final SharedDestination to = Kind.POSTGRESQL.create(folder);
  private String address = to.address();
  private boolean foreachBatch;
  private int files;

  @BeforeEach
  void setSecret() {
    environment().put(VARIABLE, "one");
  }

  @AfterEach
  void removeSecret() {
    environment().remove(VARIABLE);
  }

  @Test
  void noHiddenValueReachesARowALetterOrAnError() {
    Dataset<Row> rows =
        SPARK
            .range(0, 3, 1, 1)
            .selectExpr(
                "'hidden' || id AS id",
                "array('hidden') AS list",
                "'hidden' AS gone",
                "if(id = 1, 'one', '1') AS n",
                "if(id = 2, cast(x'ff' AS string), '') AS note");
    Map<String, String> options = options(to.address(), "key", "id", "cast", "n=int32");
    options.putAll(Map.of("mask", "id,list", "exclude", "gone"));

    assertThatThrownBy(() -> rows.write().format("outfall").options(options).mode("append").save())
        .hasMessageContaining("in the row with")
        .satisfies(thrown -> assertThat(Throwables.getStackTrace(thrown)).doesNotContain("hidden"));
    options.put("dead-letter", to.address());
    rows.write().format("outfall").options(options).mode("append").save();

    assertThat(to.sql("SELECT t::text FROM t UNION ALL SELECT d::text FROM dead_letters d"))
        .hasLineCount(3)
        .doesNotContain("hidden");
  }

  @Test
  void aWriterWithAnotherSecretFailsTheJob() {
    // It runs before the shuffle, and so between the plan and the writers.
    FilterFunction<Long> elsewhere = id -> environment().put(VARIABLE, "two") != null;
    Dataset<Long> rows = SPARK.range(0, 1, 1, 1).filter(elsewhere);

    assertThatThrownBy(() -> write(rows, "append", to.address(), "key", "id", "mask", "id"))
        .hasMessageContaining("a writer's machine has another OUTFALL_MASK_KEY");
  }

  @Test
  void aQueryGoesOnOnlyUnderTheMasksOfItsEarlierRows() throws Exception {
    stream("mask", "v");

    assertThatThrownBy(() -> stream("mask", "id,v"))
        .hasMessageContaining("earlier rows of \"id\" were not masked");
    assertThatThrownBy(this::stream).hasMessageContaining("earlier rows of \"v\" were masked");
    environment().put(VARIABLE, "two");
    assertThatThrownBy(() -> stream("mask", "v"))
        .hasMessageContaining("under another OUTFALL_MASK_KEY");
    environment().put(VARIABLE, "one");
    stream("mask", "v");
    stream("mask", "id", "into", "u");

    assertThat(to.sql("SELECT count(*), count(DISTINCT v), min(length(v)) FROM t"))
        .isEqualTo("5|1|64");
    assertThat(to.sql("SELECT length(id), v FROM u")).isEqualTo("64|a");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void soDoesOneWhoseDestinationHoldsNoCheckpoint(boolean throughFunction) throws Exception {
    try (RedisServer redis = new RedisServer()) {
      address = redis.address(0);
      foreachBatch = throughFunction;
      stream("mask", "id");
      stream("mask", "id,v");

      assertThatThrownBy(() -> stream("mask", "id"))
          .hasMessageContaining("earlier rows of \"v\" were masked");
      environment().put(VARIABLE, "two");
      assertThatThrownBy(() -> stream("mask", "id,v"))
          .hasMessageContaining("under another OUTFALL_MASK_KEY");
      assertThat(redis.cli(0, "KEYS", "t:*")).hasLineCount(2);

      environment().put(VARIABLE, "one");
      stream("mask", "id,v");
      assertThat(redis.cli(0, "KEYS", "t:*")).hasLineCount(5);
    }
  }

  /** Adds a row with a new key, and lets the one query go on. */
  private void stream(String... more) throws Exception {
    files++;
    Files.writeString(
        Files.createDirectories(folder.resolve("in")).resolve(files + ".csv"), files + ",a");
    Map<String, String> options = options(address, more);
    options.putAll(Map.of("name", "n", "key", "id"));
    DataStreamWriter<Row> writer =
        SPARK.readStream().schema("id STRING, v STRING").csv(folder + "/in").writeStream();
    (foreachBatch
            ? writer.foreachBatch(ForeachBatch.<Row>of(options))
            : writer.format("outfall").options(options))
        .option("checkpointLocation", folder + "/query")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
  }
}
