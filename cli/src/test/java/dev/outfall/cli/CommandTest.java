package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Address;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Options;
import dev.outfall.api.Resource;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceFactory;
import dev.outfall.engine.Rows;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CommandTest extends CommandCase {
  private static final String WITH_PASSWORD = "nosuch://ann:hunter2@db/x";

  @BeforeEach
  void writeOrders() throws IOException {
    file("orders.csv", "id,name\n1,Zoë\n2,Bo\n");
  }

  @Test
  void aRunLoadsTheRowsAndReportsThem() throws Exception {
    Result result =
        outfall(
            "run",
            "orders.csv",
            "sqlite:shop.db",
            "--key",
            "id",
            "--into",
            "sales",
            "--read",
            "full",
            "--parallelism",
            "1",
            "--batch-rows",
            "1",
            "--batch-bytes",
            "1MiB",
            "--flush-interval=2s",
            "--name",
            "n");

    assertThat(result.exitCode()).isZero();
    assertThat(result.out()).startsWith("orders -> sales  2 rows\nWrote 2 rows to 1 table in ");
    assertThat(sql("shop.db", "SELECT rowid, name FROM sales")).isEqualTo("1|Zoë\n2|Bo");
  }

  @Test
  void theJsonReportCountsRowsAndSaysWhyARunFailed() throws Exception {
    Result first = outfall("run", "orders.csv", "sqlite:shop.db", "--json");
    Result second = outfall("run", "orders.csv", "sqlite:shop.db", "--json");

    assertThat(
            json(
                first.out(),
                "status",
                "rows_read",
                "rows_written",
                "rows_rejected",
                "tables[0].name",
                "tables[0].rows_written",
                "committed"))
        .isEqualTo("ok|2|2|0|orders|2|everything");
    assertThat(second.exitCode()).isEqualTo(1);
    assertThat(
            json(
                second.out(),
                "status",
                "error.code",
                "error.table",
                "error.retryable",
                "committed"))
        .isEqualTo("failed|conflict|orders|0|nothing");
    assertThat(second.err()).contains("already holds 2 rows");
  }

  @Test
  void aWrongCommandStillPrintsAJsonObject() throws Exception {
    Result result = outfall("run", "--json", "--sideways");

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(json(result.out(), "status", "error.code", "rows_written"))
        .isEqualTo("failed|usage|0");
    assertThat(result.err()).contains("--sideways");
  }

  @Test
  void rowsOnStandardOutputSendTheReportToStandardError() throws Exception {
    Result result = outfall("run", "orders.csv", "-", "--json");

    assertThat(result.out()).isEqualTo("{\"id\":1,\"name\":\"Zoë\"}\n{\"id\":2,\"name\":\"Bo\"}\n");
    assertThat(result.err()).contains("{\"status\":\"ok\"");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "run missing.csv sqlite:x.db                        | 1 | missing.csv",
        "run sqlite:missing.db sqlite:x.db                  | 1 | does not exist",
        "run ragged.csv sqlite:x.db                         | 1 | line 3",
        "run @orders.csv sqlite:x.db                        | 1 | @orders.csv",
        "run orders.csv sqlite:x.db --sink-option lock-timout=1s | 2 | Did you mean lock-timeout?",
        "run orders.csv - --write upsert                    | 2 | no write mode upsert",
        "run orders.csv sqlite:x.db --write upsert          | 1 | --key",
        "run orders.csv sqlite:x.db --follow                | 2 | --read incremental",
        "run orders.csv sqlite:x.db --retry-for soon        | 2 | a duration such as",
        "reset orders.csv sqlite:x.db                       | 2 | --table or --all",
        "status orders.csv                                  | 2 | status needs two addresses",
        "run orders.csv sqlite:x.db --read cdc              | 2 | it has no log of changes",
        "run orders.csv sqlite:x.db --batch-bytes lots      | 2 | a size such as",
        "run orders.csv sqlite:x.db --tabel t               | 2 | Did you mean --table?",
        "run orders.csv sqlite:x.db --into                  | 2 | --into needs a value",
        "run orders.csv sqlite:x.db --plugin no.jar         | 2 | no.jar",
        "run orders.csv ragged.csv sqlite:x.db              | 2 | glob",
        "run pipeline.yaml                                  | 2 | does not exist",
        "copy orders.csv sqlite:x.db                        | 2 | no command \"copy\""
      })
  void badInputGetsAShortErrorAndLeavesNoDestination(String command, int exitCode, String words)
      throws Exception {
    file("ragged.csv", "a,b\n1,2\n1,2,3\n");

    Result result = outfall(command.split(" ", -1));

    assertThat(result.exitCode()).isEqualTo(exitCode);
    assertThat(result.err()).contains(words).doesNotContain("Exception").hasSizeLessThan(500);
    assertThat(result.out()).isEmpty();
    assertThat(folder.resolve("x.db")).doesNotExist();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        WITH_PASSWORD,
        "run " + WITH_PASSWORD + " -",
        "run orders.csv - --to=" + WITH_PASSWORD,
        "run orders.csv - --write=" + WITH_PASSWORD,
        "run orders.csv - --password hunter2",
        "run orders.csv - -phunter2",
        "run orders.csv - --into --sink-option=password=hunter2",
        "connectors sqlite " + WITH_PASSWORD
      })
  void aPasswordIsNeverEchoed(String command) throws Exception {
    Result result = outfall((command + " --verbose --json").split(" ", -1));

    assertThat(result.exitCode()).isEqualTo(2);
    assertThat(result.out() + result.err()).contains("at dev.outfall").doesNotContain("hunter2");
  }

  @Test
  void controlCharactersInANameDoNotReachTheTerminal() throws Exception {
    sql("in.db", "CREATE TABLE \"é\033[2J\n\u009b\" (v)");

    assertThat(outfall("run", "sqlite:in.db", "sqlite:x.db").out())
        .startsWith("é\\u001b[2J\\n\\u009b  0 rows");
  }

  @Test
  void aSqliteRunLoadsNoOtherDriver() throws Exception {
    jvmOptions.add("-Xlog:class+load:file=classes.txt");

    assertThat(outfall("run", "orders.csv", "sqlite:x.db").exitCode()).isZero();
    List<String> loaded = Files.readAllLines(folder.resolve("classes.txt"));
    assertThat(loaded.stream().filter(line -> line.contains(" org.sqlite."))).isNotEmpty();
    assertThat(loaded.stream().filter(line -> line.contains(" org.postgresql."))).isEmpty();
  }

  @Test
  void connectorsListsCapabilitiesAndOptions() throws Exception {
    assertThat(outfall("connectors").out())
        .contains(
            "stdout (sink)", "sqlite (source)", "Write modes: append, replace", "lock-timeout");
    assertThat(
            json(
                outfall("connectors", "sqlite", "--json").out(),
                "connectors[1].modes",
                "connectors[1].options[0].default"))
        .isEqualTo("[\"append\",\"replace\",\"upsert\",\"merge\",\"delete\"]|30s");
  }

  @Test
  void aPluginAddsAConnector() throws Exception {
    try (JarOutputStream jar =
        new JarOutputStream(Files.newOutputStream(folder.resolve("one.jar")))) {
      jar.putNextEntry(new JarEntry("META-INF/services/" + SourceFactory.class.getName()));
      jar.write(OneRow.class.getName().getBytes(UTF_8));
    }

    assertThat(outfall("run", "one:", "-", "--plugin", "one.jar").out()).isEqualTo("{\"n\":1}\n");
  }

  /** A connector that only the plugin's jar registers. */
  public record OneRow(String name, String help, String example) implements SourceFactory {
    public OneRow() {
      this("one", "Yields one row.", "one:");
    }

    @Override
    public Source create(Address address, Options options) {
      return Rows.of(Resource.of("t", ColumnType.INT64.field("n", false)), List.of(List.of(1)));
    }
  }
}
