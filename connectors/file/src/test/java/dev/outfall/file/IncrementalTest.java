package dev.outfall.file;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.engine.Status;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.PyArrow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class IncrementalTest extends Loading {
  private Instant time = Instant.parse("2020-01-01T00:00:00Z");

  /** Writes a file that has long been left alone. */
  private Path settled(String name, String text) throws IOException {
    Path hidden = file("in/.moving", text);
    time = time.plusSeconds(1);
    Files.setLastModifiedTime(hidden, FileTime.from(time));
    return Files.move(hidden, hidden.resolveSibling(name), StandardCopyOption.ATOMIC_MOVE);
  }

  private Pipeline full(String glob, String... options) {
    return from(folder.resolve(glob), options).to("sqlite:" + folder.resolve("out.db")).into("t");
  }

  private Pipeline poll(String... options) {
    return full("in/*", options).read(ReadMode.INCREMENTAL);
  }

  private String sql(String script) {
    return Programs.run(
        script + ";",
        List.of(Programs.find("sqlite3"), "-bail", folder.resolve("out.db").toString()));
  }

  @Test
  void onlyNewFilesAreReadWhateverHappensToTheOthers() throws IOException {
    settled("c.csv", "n\n3\n");
    Path gone = settled("b.csv", "n\n2\n");
    poll().run();

    settled("a.csv", "n\n1\n");
    settled("c.csv", "n\n3\n");
    Files.delete(gone);
    full("./in/../in/*").read(ReadMode.INCREMENTAL).run();
    settled("b.csv", "n\n2\n");
    assertThat(poll().run().rowsRead()).isZero();

    assertThat(poll().run().tables()).isEmpty();
    assertThat(sql("SELECT * FROM t")).isEqualTo("2\n3\n1");
    assertThat(poll().status().tables().get(0).position()).startsWith("3 files read");
  }

  @Test
  void aChangedFileIsRefusedByNameUnderAppend() throws IOException {
    settled("a.csv", "id,v\n1,a\n");
    poll().run();

    settled("a.csv", "id,v\n1,b\n");

    assertThat(refusal(poll()::run)).contains("a.csv has changed", "--write upsert", "reset");
    assertThat(sql("SELECT * FROM t")).isEqualTo("1|a");
  }

  @Test
  void aChangeThatKeepsSizeAndTimeIsSeenAndOneOfPermissionsIsNone() throws IOException {
    Path path = settled("a.csv", "id,v\n1,a\n");
    poll().run();
    assertThat(path.toFile().setExecutable(true)).isTrue();
    assertThat(poll().run().rowsRead()).isZero();

    Files.writeString(path, "id,v\n1,b\n");
    Files.setLastModifiedTime(path, FileTime.from(time));

    assertThat(refusal(poll()::run)).contains("a.csv has changed");
  }

  @Test
  void aChangedFileIsReadAgainUnderUpsert() throws IOException {
    settled("a.csv", "id,v\n1,a\n");
    settled("b.csv", "id,v\n2,a\n");
    poll().key("id").run();

    settled("a.csv", "id,v\n1,b\n3,b\n");

    assertThat(poll().key("id").run().rowsRead()).isEqualTo(2);
    assertThat(sql("SELECT * FROM t")).isEqualTo("1|b\n2|a\n3|b");
  }

  @Test
  void aLaterFileMayLackAColumnAddOneOrWidenOne() throws IOException {
    settled("a.ndjson", "{\"id\":1,\"v\":\"a\",\"n\":1}\n");
    poll("types=v:text").key("id").run();

    settled("b.ndjson", "{\"id\":1,\"n\":0.12345678901234567890123,\"w\":true}\n");
    poll("types=v:text").key("id").run();

    assertThat(sql("SELECT id, v IS NULL, n, w FROM t"))
        .isEqualTo("1|1|0.12345678901234567890123|1");
  }

  @Test
  void aFileWithoutRowsSetsNoTypesAndCanStillBeFilled() throws IOException {
    settled("a.csv", "");
    settled("b.csv", "n\n");
    poll().run();

    settled("a.csv", "n\n1\n");
    poll().run();
    settled("b.csv", "n\n2\n");
    poll().run();

    assertThat(sql("SELECT n, typeof(n) FROM t")).isEqualTo("1|integer\n2|integer");
  }

  @Test
  void aLoadThatFailsInsideALargeFileGoesOnFromItsLastChunk() throws IOException {
    settled("a.csv", "n,v\n0,x\n");
    settled(
        "b.csv",
        IntStream.range(1, 1000)
            .mapToObj(i -> i + ",\"a\nb\"\n")
            .collect(joining("", "n,v\n", "")));
    sql(
        "CREATE TABLE t (n INTEGER, v TEXT); CREATE TRIGGER g BEFORE INSERT ON t WHEN new.n = 750 BEGIN SELECT RAISE(ABORT, 'no'); END");

    assertThat(refusal(poll().commitRows(100)::run)).contains("SQLite says: no");
    assertThat(sql("SELECT count(*) FROM t; DROP TRIGGER g")).isEqualTo("700");
    Status.Table status = poll().status().tables().get(0);
    assertThat(status.position()).contains("1 file read", "699 rows of", "b.csv");
    assertThat(status.rowsBehind()).hasValue(300);

    poll().commitRows(100).run();
    assertThat(sql("SELECT count(*), count(DISTINCT n), max(n) FROM t")).isEqualTo("1000|1000|999");
  }

  @Test
  void aLoadThatFailsInsideARowGroupOfParquetGoesOnFromItsLastChunk() {
    PyArrow.run(
        "pq.write_table(pa.table({'n': range(1000), 'v': [[i] for i in range(1000)]}), sys.argv[1], row_group_size=300)",
        file("in/a.parquet", ""));
    sql(
        "CREATE TABLE t (n INTEGER, v TEXT); CREATE TRIGGER g BEFORE INSERT ON t WHEN new.n = 750 BEGIN SELECT RAISE(ABORT, 'no'); END");

    assertThat(refusal(poll("settle-time=1ms").commitRows(100)::run)).contains("SQLite says: no");
    assertThat(sql("SELECT count(*) FROM t; DROP TRIGGER g")).isEqualTo("700");

    poll().commitRows(100).run();
    assertThat(sql("SELECT count(*), count(DISTINCT n), sum(v = '[' || n || ']') FROM t"))
        .isEqualTo("1000|1000|1000");
  }

  @Test
  void manySmallFilesShareOneStepOfASmallPosition() throws IOException {
    for (int i = 0; i < 500; i++) {
      settled("part-%04d.csv".formatted(i), "n\n" + i + "\n");
    }
    Existing sink = new Existing("n:int64");

    from(folder.resolve("in/*"))
        .to(sink)
        .name("p")
        .read(ReadMode.INCREMENTAL)
        .state(folder.resolve("state"))
        .run();
    poll().run();

    assertThat(sink.batchSizes()).containsExactly(500);
    assertThat(sql("SELECT length(progress) < 500 * 60 FROM _outfall_checkpoints")).isEqualTo("1");
  }

  @Test
  void followingWaitsForAFirstFileAndLeavesOneThatIsBeingWritten() throws IOException {
    Run run = poll("settle-time=1h").follow().pollInterval(Duration.ofMillis(10)).start();
    try {
      await(run, () -> run.progress().phase() == Report.Phase.WAITING);
      file("in/a.csv", "n\n\"half a ro");
      settled("b.csv", "n\n2\n");
      await(run, () -> run.progress().rowsWritten() == 1);
      settled("a.csv", "n\n1\n");
      await(run, () -> run.progress().rowsWritten() == 2);
    } finally {
      run.stop();
      run.await();
    }

    assertThat(run.await().error()).isEmpty();
    assertThat(sql("SELECT * FROM t")).isEqualTo("2\n1");
  }

  @Test
  void aRunThatDoesNotFollowWaitsForAFreshFile() {
    file("in/a.csv", "n\n1\n");

    poll("settle-time=200ms").run();

    assertThat(sql("SELECT * FROM t")).isEqualTo("1");
  }

  @Test
  void aFileThatGrowsBetweenThePassesIsReadOnceItIsWhole() throws IOException {
    // The warning about its type comes when the first pass is over.
    sql("CREATE TABLE t (n SMALLINT)");
    Path path = settled("a.csv", "n\n40000\n");
    Pipeline pipeline =
        poll("settle-time=1ms")
            .onWarning(
                warning -> {
                  if (warning.contains("up to 32,767") && path.toFile().length() == 8) {
                    file("in/a.csv", "n\n40000\n3\n");
                  }
                });

    assertThat(pipeline.run().warnings()).anyMatch(warning -> warning.contains("a.csv changed"));
    assertThat(sql("SELECT * FROM t")).isEqualTo("40000\n3");
  }

  @Test
  void noMatchIsRefusedOnlyBeforeThereIsAPosition() throws IOException {
    assertThat(refusal(poll()::run)).contains("no file matches");
    Path path = settled("a.csv", "n\n1\n");
    poll().run();

    Files.delete(path);

    assertThat(poll().run().tables()).isEmpty();
  }

  @Test
  void whatDoesNotFitAReadOfFilesIsRefused() throws IOException {
    settled("a.csv", "n\n1\n");
    poll().name("p").run();

    assertThat(refusal(poll().name("p").cursor("n")::run)).contains("--cursor would do nothing");
    assertThat(refusal(full("in/*.csv").read(ReadMode.INCREMENTAL).name("p")::run))
        .contains("another source", "reset");
    assertThat(refusal(full("in/*", "settle-time=1s")::run))
        .contains("settle-time would do nothing");
    assertThat(
            refusal(
                from("-").to("sqlite:" + folder.resolve("out.db")).read(ReadMode.INCREMENTAL)::run))
        .contains("a pipe");
    assertThat(sql("SELECT * FROM t")).isEqualTo("1");
  }

  @Test
  void aTimeWithAnOffsetIsNotShiftedIntoAColumnWithoutAZone() throws IOException {
    settled("a.csv", "at\n2024-01-01T10:00:00+02:00\n");
    sql("CREATE TABLE t (at TIMESTAMP)");

    Report refused = full("in/a.csv").start().await();
    assertThat(refused.warnings())
        .anyMatch(w -> w.contains("for times without a zone") && w.contains("sent as text"));
    assertThat(refused.error().orElseThrow()).hasMessageContaining("--cast at=instant");
    assertThat(sql("SELECT * FROM t")).isEmpty();

    full("in/a.csv").set("cast", "at=instant").run();
    assertThat(sql("SELECT * FROM t")).isEqualTo("2024-01-01 08:00:00");
  }

  private static void await(Run run, BooleanSupplier reached) {
    while (!reached.getAsBoolean()) {
      assertThat(run.awaitFor(Duration.ofMillis(5))).as(() -> run.progress().toString()).isFalse();
    }
  }
}
