package dev.outfall.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.fixtures.FaultySinks;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each file of the input is one micro-batch. The tables have no key, so a doubled row shows. */
class StreamingTest extends SparkCase {
  private int files;

  @ParameterizedTest
  @CsvSource({
    "POSTGRESQL, false",
    "MYSQL, false",
    "PARQUET, false",
    "POSTGRESQL, true",
    "PARQUET, true"
  })
  void aBatchThatComesAgainIsWrittenOnceAndANewQueryInFull(Kind kind, boolean byFunction)
      throws Exception {
    SharedDestination to = kind.create(folder);
    FaultySinks.Plan plan =
        new FaultySinks.Plan(to.address()).failBefore("commit", 1).failAfter("commit", 3);
    Map<String, String> options = options(plan.address(), "name", "numbers", "retry-for", "0");
    Supplier<DataStreamWriter<Row>> query =
        () -> {
          DataStreamWriter<Row> writer = input().repartition(2).writeStream();
          return byFunction
              ? writer.foreachBatch(ForeachBatch.<Row>of(options))
              : writer.format("outfall").options(options);
        };
    addFile();
    addFile();

    assertThatThrownBy(() -> run(query.get(), "first")).hasMessageContaining("before commit 1");
    assertThatThrownBy(() -> run(query.get(), "first")).hasMessageContaining("after commit 3");
    // A query with another checkpoint folder takes the name in between.
    run(query.get(), "second");
    run(query.get(), "first");

    assertThat(to.ids("t")).isEqualTo("400|200|1|200");
  }

  @Test
  void oneFunctionWritesEachBatchToTwoTables() throws Exception {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    addFile();
    VoidFunction2<Dataset<Row>, Long> both =
        (rows, batchId) -> {
          for (String table : List.of("a", "b", "a")) {
            ForeachBatch.<Row>of(options(to.address(), "name", "numbers", "into", table))
                .call(rows, batchId);
          }
        };

    run(input().writeStream().foreachBatch(both), "query");

    assertThat(to.ids("a") + " " + to.ids("b")).isEqualTo("100|100|1|100 100|100|1|100");
  }

  @Test
  void severalWritesOfOneBatchToOneTableEachApplyOnce() throws Exception {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    addFile();
    AtomicBoolean failed = new AtomicBoolean();
    VoidFunction2<Dataset<Row>, Long> writes =
        (rows, batchId) -> {
          ForeachBatch<Row> log =
              ForeachBatch.of(options(to.address(), "name", "n", "into", "log"));
          ForeachBatch.<Row>of(options(to.address(), "name", "n", "key", "id")).call(rows, batchId);
          ForeachBatch.<Row>of(options(to.address(), "name", "n", "key", "id", "write", "delete"))
              .call(rows.where("id > 60"), batchId);
          log.call(rows.where("id <= 10"), batchId);
          log.call(rows.where("id > 90"), batchId);
          if (!failed.getAndSet(true)) {
            throw new IllegalStateException("killed");
          }
        };

    assertThatThrownBy(() -> run(input().writeStream().foreachBatch(writes), "query"))
        .hasMessageContaining("killed");
    run(input().writeStream().foreachBatch(writes), "query");

    assertThat(to.ids("t") + " " + to.ids("log")).isEqualTo("60|60|1|60 20|20|1|100");
  }

  @ParameterizedTest
  @CsvSource({"complete, append", "update, upsert"})
  void anAggregateEndsAtItsLastState(String mode, String write) throws Exception {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    addFile();
    addFile();
    Map<String, String> options =
        write.equals("upsert")
            ? options(to.address(), "name", "n", "key", "side")
            : options(to.address(), "name", "n");

    run(
        input()
            .selectExpr("id % 2 AS side")
            .groupBy("side")
            .count()
            .writeStream()
            .outputMode(mode)
            .format("outfall")
            .options(options),
        "query");

    assertThat(to.sql("TABLE t ORDER BY 1")).isEqualTo("0|100\n1|100");
    assertThat(to.staged().get()).isEmpty();
  }

  @Test
  void aDeleteKeepsOutTheOlderRowsOfItsOwnQuery() throws Exception {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Map<String, String> options = options(to.address(), "name", "n", "key", "id");
    options.putAll(Map.of("version-column", "v", "deleted-column", "gone"));
    Function<String, DataStreamWriter<Row>> deleting =
        rows ->
            input()
                .selectExpr("(id - 1) % 100 AS id", "-id AS v", rows + " AS gone")
                .writeStream()
                .format("outfall")
                .options(options);
    addFile();
    run(deleting.apply("id <= 60"), "query");
    addFile();

    run(deleting.apply("id <= 60"), "query");
    assertThat(to.ids("t")).isEqualTo("40|40|60|99");

    Files.delete(folder.resolve("in/1.csv"));
    run(deleting.apply("false"), "another");
    assertThat(to.ids("t")).isEqualTo("100|100|0|99");
  }

  @Test
  void aCheckpointFolderFromABackupAndAMissingNameAreRefused() throws Exception {
    SharedDestination to = Kind.PARQUET.create(folder);
    Supplier<DataStreamWriter<Row>> query =
        () -> input().writeStream().format("outfall").options(options(to.address(), "name", "n"));
    addFile();
    run(query.get(), "live");
    Programs.run("cp", "-a", folder + "/live", folder + "/backup");
    addFile();
    addFile();
    run(query.get(), "live");

    assertThatThrownBy(() -> run(query.get(), "backup"))
        .hasMessageContaining("ends at commit 1, but n has made commit 2");
    assertThatThrownBy(
            () ->
                run(
                    input().writeStream().format("outfall").options(options(to.address())),
                    "nameless"))
        .hasMessageContaining("needs the option name");
    assertThat(to.ids("t")).isEqualTo("300|300|1|300");
  }

  private void addFile() throws IOException {
    int first = 100 * files++ + 1;
    Files.write(
        Files.createDirectories(folder.resolve("in")).resolve(files + ".csv"),
        IntStream.range(first, first + 100).mapToObj(Integer::toString).toList());
  }

  private Dataset<Row> input() {
    return SPARK
        .readStream()
        .schema("id BIGINT")
        .option("maxFilesPerTrigger", 1)
        .csv(folder + "/in");
  }

  private void run(DataStreamWriter<Row> query, String checkpoints) throws Exception {
    query
        .option("checkpointLocation", folder.resolve(checkpoints).toString())
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
  }
}
