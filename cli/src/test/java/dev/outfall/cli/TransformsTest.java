package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.DestinationResolver;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Rows;
import dev.outfall.engine.cluster.ClusterSink;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.User;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Transforms between real systems. */
class TransformsTest extends CommandCase {
  @Test
  void aCapturedRowFollowsTheFilterInAndOutAndAChangedMaskKeyOrFilterIsRefused() {
    Database source = Database.Kind.POSTGRESQL.create(folder, User.REPLICATOR);
    Database to = Database.Kind.SQLITE.create(folder);
    source.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, n INT, pin INT, secret INT); INSERT INTO t VALUES (1, 1, 7, 0), (2, 20, 7, 0), (3, 30, NULL, 0), (4, 40, 8, 0)");
    BiFunction<String, String, Pipeline> pipeline =
        (key, filter) ->
            Pipeline.from(source.address())
                .to(to.address())
                .read(ReadMode.CDC)
                .where(filter)
                .rename("id", "t_id")
                .exclude("secret")
                .mask("pin")
                .maskKey(key);
    pipeline.apply("a", "n > 10").run();
    source.sql(
        "UPDATE t SET n = 11 WHERE id = 1; UPDATE t SET n = 0 WHERE id = 2; DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (5, 5), (6, 60); ALTER TABLE t ADD later INT DEFAULT 9; UPDATE t SET id = 7 WHERE id = 6");

    pipeline.apply("a", "n > 10").run();

    assertThat(to.sql("SELECT t_id, n, length(pin), later FROM t ORDER BY 1"))
        .isEqualTo("1|11|64|9\n3|30||9\n7|60||9");
    assertThat(to.sql("SELECT group_concat(name) FROM pragma_table_info('t')"))
        .isEqualTo("t_id,n,pin,later");
    assertThat(pipeline.apply("a", "n > 10").verify().isSame()).isTrue();
    assertThatThrownBy(pipeline.apply("b", "n > 10")::run)
        .hasMessageContaining("another OUTFALL_MASK_KEY");
    assertThatThrownBy(pipeline.apply("a", "n > 0")::run).hasMessageContaining("another --where");
    pipeline.apply("a", "n > 10").reset(true);
  }

  @Test
  void aValueThatAnUpdateLeavesOutIsKeptBehindAnExcludedColumnAndAHistoryShowsNoFilteredValue() {
    Database source = Database.Kind.POSTGRESQL.create(folder, User.REPLICATOR);
    Database to = Database.Kind.SQLITE.create(folder);
    source.sql(
        "CREATE TABLE t (skip INT, id INT PRIMARY KEY, big TEXT, n INT); ALTER TABLE t ALTER big SET STORAGE EXTERNAL; INSERT INTO t VALUES (0, 1, repeat('x', 9000), 1)");
    Pipeline state =
        Pipeline.from(source.address()).to(to.address()).read(ReadMode.CDC).exclude("skip");
    Pipeline history =
        Pipeline.from(source.address())
            .to(to.address())
            .read(ReadMode.CDC)
            .into("log")
            .write(WriteMode.APPEND)
            .select("id", "n")
            .where("n = 1");
    state.run();
    source.sql("UPDATE t SET skip = 1");
    state.run();
    assertThatThrownBy(history::run).hasMessageContaining("REPLICA IDENTITY FULL");
    source.sql("ALTER TABLE t REPLICA IDENTITY FULL");
    history.run();
    source.sql("UPDATE t SET n = 2; DELETE FROM t");
    history.run();

    assertThat(
            to.sql("SELECT length(big), n FROM t; SELECT _op, id, n FROM log ORDER BY _position"))
        .isEqualTo("9000|1\nsnapshot|1|1\ndelete|1|");
    List.of(state, history).forEach(pipeline -> pipeline.reset(true));
  }

  @Test
  void postgresqlIsAskedOnlyForTheColumnsAndRowsThatAreWanted() {
    Database source = Database.Kind.POSTGRESQL.create(folder, User.READER);
    Database to = Database.Kind.SQLITE.create(folder);
    // Reading either the column or the first row would divide by zero.
    source.sql(
        "CREATE TABLE base (id INT, tag TEXT, at TIMESTAMPTZ); INSERT INTO base VALUES (0, 'a', '2024-06-01'), (1, 'it''s', '2024-06-01'), (2, 'b', '2024-06-01'), (3, 'it''s', '2023-01-01');"
            + "CREATE VIEW t AS SELECT *, 6 / id AS share, 1 / (id - id) AS never FROM base");

    Pipeline.from(source.address())
        .to(to.address())
        .table("t")
        .select("id", "share")
        .where("tag IN ('it''s', 'b') AND at >= '2024-01-01' AND NOT id = 2")
        .run();

    assertThat(to.sql("SELECT * FROM t")).isEqualTo("1|6");
  }

  @Test
  void aParquetFileIsReadByItsWantedColumns() {
    DuckDb.sql(
        "COPY (SELECT range AS id, 'x' AS a, range % 2 AS b FROM range(4)) TO '"
            + folder
            + "/t.parquet'");

    Pipeline.from(folder + "/t.parquet").to(folder + "/out.csv").select("id").where("b = 1").run();

    assertThat(folder.resolve("out.csv")).hasContent("id\n1\n3");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      t.csv    | id,pin,card\\n1,1,1\\n2,hunter2,4111\\n3,hunter2,4111,x\\n
      t.ndjson | {"id":1,"pin":1,"card":1}\\n{"id":2,"pin":"hunter2","card":4111}\\n{"id":3,"pin":hunter2,"card":4111}\\n
      """)
  void neitherALetterNorAnErrorHoldsAMaskedOrExcludedValue(String name, String text)
      throws IOException {
    file(name, text.replace("\\n", "\n"));
    Path letters = folder.resolve("bad.ndjson");
    Supplier<Pipeline> pipeline =
        () ->
            Pipeline.from(folder + "/" + name)
                .to("sqlite:" + folder + "/x.db")
                .sourceOption("types", "pin:int32")
                .mask("pin")
                .exclude("card")
                .maskKey("k");

    StringWriter trace = new StringWriter();
    pipeline.get().start().await().error().orElseThrow().printStackTrace(new PrintWriter(trace));
    Report report = pipeline.get().deadLetter(letters.toString()).run();

    assertThat(report.rowsRejected()).isEqualTo(2);
    assertThat(
            (trace + Files.readString(letters) + report.warnings())
                .replace(folder.toString(), "")
                .replaceAll("[-0-9a-f]{16,}|\\.[0-9]+Z", ""))
        .contains("line ")
        .doesNotContain("hunter2", "4111");
  }

  @Test
  void theOtherTablesFinishWhenOneFailsAndTheReportAndTheExitCodeSaySo() throws Exception {
    Database source = Database.Kind.SQLITE.create(folder);
    Database to = Database.Kind.SQLITE.create(folder);
    source.sql(
        "CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY); CREATE TABLE c (id INT PRIMARY KEY); INSERT INTO a VALUES (1); INSERT INTO b VALUES (1), (2); INSERT INTO c VALUES (3)");
    to.sql("CREATE TABLE b (id INT PRIMARY KEY CHECK (id < 2))");

    Result full = outfall("run", source.address(), to.address(), "--skip-failed-tables", "--json");
    source.sql("INSERT INTO a VALUES (4); INSERT INTO c VALUES (5)");
    Report polled =
        Pipeline.from(source.address())
            .to(to.address())
            .read(ReadMode.INCREMENTAL)
            .cursor("id")
            .skipFailedTables()
            .start()
            .await();

    assertThat(full.exitCode()).isOne();
    assertThat(
            json(
                full.out(),
                "status",
                "rows_written",
                "error.table",
                "tables[1].error.code",
                "tables[2].rows_written"))
        .as(full.err())
        .isEqualTo("failed|2|b|bad_row|1");
    assertThat(polled.failedTables()).containsOnlyKeys(TableName.of("b"));
    assertThat(to.sql("SELECT id FROM a UNION ALL SELECT id FROM b UNION ALL SELECT id FROM c"))
        .isEqualTo("1\n4\n3\n5");
  }

  @Test
  void tablesThatCommitOneByOneMayNeitherShareAFileNorReplaceOneThatIsRead() {
    sql(
        "s.db",
        "CREATE TABLE a (id INT); CREATE TABLE a2 (id INT); INSERT INTO a VALUES (1); INSERT INTO a2 VALUES (2)");
    String source = "sqlite:" + folder + "/s.db";
    Function<String, Pipeline> to =
        place -> Pipeline.from(source).to(place).write(WriteMode.REPLACE).skipFailedTables();

    assertThatThrownBy(to.apply(folder + "/out.csv")::run)
        .hasMessageContaining("one file holds one table");
    assertThatThrownBy(to.apply(source).into("{_table}2")::run)
        .hasMessageContaining("which this run also reads");
    assertThat(folder.resolve("out.csv")).doesNotExist();
    assertThat(sql("s.db", "SELECT id FROM a2")).isEqualTo("2");
  }

  @Test
  void aMaskedColumnCannotDecideWhichRowWins() throws IOException {
    file("t.csv", "id,v\n1,1\n");

    assertThatThrownBy(
            Pipeline.from(folder + "/t.csv")
                    .to("sqlite:" + folder + "/x.db")
                    .write(WriteMode.UPSERT)
                    .key("id")
                    .versionColumn("v")
                    .mask("v")
                    .maskKey("k")
                ::run)
        .hasMessageContaining("masks have no order");
  }

  @Test
  void aCastToTextKeepsWhatAFileSays() throws IOException {
    file("t.csv", "v,day\n1.50,03/14/2024\n1e3,03/15/2024\n");
    file("t.ndjson", "{\"v\":1.50,\"day\":[1]}\n{\"v\":1e3,\"day\":{}}\n");
    Function<String, Pipeline> pipeline =
        name ->
            Pipeline.from(folder + "/" + name)
                .to("sqlite:" + folder + "/x.db")
                .write(WriteMode.REPLACE)
                .set("cast", "v=text,day=text");

    pipeline.apply("t.csv").run();
    assertThat(sql("x.db", "SELECT * FROM t")).isEqualTo("1.50|03/14/2024\n1e3|03/15/2024");
    assertThat(pipeline.apply("t.csv").verify().isSame()).isTrue();
    pipeline.apply("t.ndjson").run();
    assertThat(sql("x.db", "SELECT * FROM t")).isEqualTo("1.50|[1]\n1e3|{}");
  }

  @Test
  void aCapturedRowThatItsRoutingColumnKeepsOutIsRoutedNowhere() {
    Database source = Database.Kind.POSTGRESQL.create(folder, User.REPLICATOR);
    source.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, zone INT, n INT); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1, 1), (2, 2, 1), (3, NULL, 1), (4, 1, 1), (5, 1, 1)");
    // The first space does not break, as when it is pasted from a page.
    Pipeline pipeline =
        Pipeline.from(source.address())
            .to("sqlite:" + folder + "/x.db")
            .read(ReadMode.CDC)
            .into("t{zone}")
            .where("zone\u00a0= 1 AND n > 0");
    pipeline.run();
    source.sql(
        "UPDATE t SET n = id - 1; DELETE FROM t WHERE id = 3; UPDATE t SET zone = 2 WHERE id = 4");

    pipeline.run();

    assertThat(
            sql(
                "x.db",
                "SELECT name FROM sqlite_schema WHERE name GLOB 't?'; SELECT id, n FROM t1"))
        .isEqualTo("t1\n5|4");
    pipeline.reset(true);
  }

  @Test
  void aClusterRefusesAKeyThatItWouldComputeAfterTheShuffle() {
    record Member(String email) {}
    Map<String, String> options =
        Map.of(
            "to", "postgresql://127.0.0.1:1/none", "write", "upsert", "add", "email=lower(email)");

    assertThatThrownBy(
            () ->
                ClusterSink.of(
                    options,
                    Rows.converter("users", Member.class, "email"),
                    new DestinationResolver.Fixed<>(TableName.of("users"))))
        .hasMessageContaining("Compute the key in the job");
  }
}
