package dev.outfall.duckdb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Rows;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.Waiting;
import dev.outfall.jdbc.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** The file, its lock, and the extensions that are never fetched. */
class FilesTest extends DuckdbCase {
  private static final Resource T = Resource.of("t", ColumnType.INT32.field("id", true));

  private Pipeline load(String address) {
    return Pipeline.from(Rows.of(T, List.of(List.of(1)))).to(address).retryFor(Duration.ZERO);
  }

  @Test
  void aPathIsOnlyAPath() {
    Path odd = folder.resolve("it's;access_mode=read_only?.csv");
    load("duckdb:" + odd).run();
    assertThat(
            DuckDb.sql("attach " + Sql.literal(odd.toString()) + " as db (type duckdb); from db.t"))
        .isEqualTo("1");
  }

  @Test
  void anotherKindOfFileIsRefusedAndLeftAsItIs() throws IOException {
    Path csv = Files.writeString(folder.resolve("t.csv"), "id\n1\n");
    assertThatThrownBy(load("duckdb:" + csv)::run)
        .hasMessageContaining("not a valid DuckDB database");
    assertThat(csv).hasContent("id\n1\n");
  }

  @Test
  void planAndAReadMakeNoFile() {
    assertThat(load(address()).plan().toString())
        .contains("CREATE TABLE \"main\".\"t\" (\"id\" INTEGER)");
    assertThatThrownBy(Pipeline.from(address()).to(new MemorySink())::run)
        .hasMessageContaining("does not exist");
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void aLockedFileIsWaitedForAndThenItsHolderIsNamed() throws Exception {
    Process shell =
        new ProcessBuilder(Programs.find("duckdb"), "-no-init", file().toString()).start();
    try {
      shell.getOutputStream().write("select 1;\n".getBytes(UTF_8));
      shell.getOutputStream().flush();
      assertThat(shell.getInputStream().read()).isPositive();
      assertThatThrownBy(load(address()).sinkOption("lock-timeout", "100ms")::run)
          .hasMessageContaining(
              "process " + shell.pid() + " (duckdb) kept the database locked for 100ms");
      Run waiting = load(address()).start();
      assertThat(waiting.awaitFor(Duration.ofMillis(300))).isFalse();
      shell.getOutputStream().close();
      assertThat(waiting.await().error()).isEmpty();
    } finally {
      shell.destroy();
    }
    assertThat(sql("from t")).isEqualTo("1");
  }

  @Test
  void aFollowerLetsGoOfBothFilesWhenIdle() {
    Path in = folder.resolve("in.duckdb");
    sql(in, "create table t (id int primary key, v decimal(4,2)); insert into t values (1, 1.25)");
    Run run = follow(in);
    Waiting.until(
        () -> Files.exists(file()) && whenFree(file(), "select count(*) from t").equals("1"));
    Waiting.until(() -> whenFree(in, "insert into t values (2, 2.5)").isEmpty());
    Waiting.until(() -> whenFree(file(), "select count(*) from t").equals("2"));
    // A type that someone changes meanwhile must not round the next row.
    Waiting.until(() -> whenFree(file(), "alter table t alter v type decimal(4,1)").isEmpty());
    Waiting.until(() -> whenFree(in, "insert into t values (3, 3.75)").isEmpty());
    assertThat(run.await().error().orElseThrow()).hasMessageContaining("3.75");
    assertThat(sql("select count(*) from t")).isEqualTo("2");
  }

  @Test
  void aFollowerMissesNoRowWhenItsFileIsPutBack() {
    Path in = folder.resolve("in.duckdb");
    Path backup = folder.resolve("backup.duckdb");
    sql(in, "create table t as select 1 id");
    Run run = follow(in);
    Waiting.until(() -> Files.exists(file()) && whenFree(file(), "from t").equals("1"));
    Programs.run("cp", file().toString(), backup.toString());
    Waiting.until(() -> whenFree(in, "insert into t values (2)").isEmpty());
    Waiting.until(() -> whenFree(file(), "select count(*) from t").equals("2"));
    Programs.run("mv", backup.toString(), file().toString());
    Waiting.until(() -> whenFree(in, "insert into t values (3)").isEmpty());
    Waiting.until(() -> whenFree(file(), "select max(id) from t").equals("3"));
    run.stop();
    assertThat(run.await().error()).isEmpty();
    assertThat(sql("from t order by id")).isEqualTo("1\n2\n3");
  }

  @Test
  void rowsAreCountedAfterTheFileWasLetGo() {
    sql("create table t as select 1 id");
    try (ManualContext context = new ManualContext(SinkContext.Role.BOTH);
        DuckdbSink sink = new DuckdbSink(new DuckdbFile(file(), Duration.ofMinutes(1)))) {
      assertThat(sink.open(context)).isEmpty();
      Waiting.until(() -> whenFree(file(), "from t").equals("1"));
      assertThat(sink.countRows(T.name(), 10)).hasValue(1);
    }
  }

  @Test
  void oneFileIsNotBothEnds() {
    sql("create table t as select 1 id");
    Pipeline copy = Pipeline.from(address()).to(address()).table("t").into("u");
    assertThatThrownBy(copy::run).hasMessageContaining("Write to another file");
    assertThatThrownBy(copy.read(ReadMode.INCREMENTAL).cursor("id")::run)
        .hasMessageContaining("Write to another file");
  }

  @Test
  void aQueryLoadsNoExtension() {
    sql("create table t (id int)");
    Function<String, Pipeline> query =
        text -> Pipeline.from(address()).query(text).to(new MemorySink());
    assertThatThrownBy(query.apply("select 1; load excel")::run)
        .hasMessageContaining("single SELECT");
    assertThatThrownBy(query.apply("select excel_text(1, '0')")::run)
        .hasMessageContaining("not in the catalog");
  }

  private Run follow(Path in) {
    return Pipeline.from("duckdb:" + in)
        .to(address())
        .read(ReadMode.INCREMENTAL)
        .cursor("id")
        .follow()
        .pollInterval(Duration.ofMillis(300))
        .retryFor(Duration.ofMinutes(1))
        .start();
  }

  private static String whenFree(Path file, String script) {
    try {
      return sql(file, script);
    } catch (IllegalStateException e) {
      return e.getMessage();
    }
  }
}
