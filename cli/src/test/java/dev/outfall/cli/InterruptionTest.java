package dev.outfall.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

class InterruptionTest extends CommandCase {
  private static final byte[] ROWS =
      ("{\"v\":\"" + "x".repeat(1000) + "\"}\n").repeat(1000).getBytes(UTF_8);

  @Test
  void aKilledLoadLeavesTheDestinationAsItWas() throws Exception {
    Process load = startLoadAndWaitForItToWrite();
    load.destroyForcibly().waitFor();

    assertThat(folder.resolve("shop.db-journal")).exists();
    assertThat(outfall("run", "sqlite:shop.db", "-").out()).isEqualTo("{\"v\":\"old\"}\n");
    assertThat(sql("shop.db", "SELECT * FROM t; PRAGMA integrity_check")).isEqualTo("old\nok");
  }

  @Test
  void aSignalAbortsTheRunAndPrintsTheReport() throws Exception {
    Process load = startLoadAndWaitForItToWrite();
    // The handle sends SIGTERM and leaves the pipes open.
    load.toHandle().destroy();

    assertThat(load.waitFor()).isEqualTo(1);
    assertThat(
            json(
                new String(load.getInputStream().readAllBytes(), UTF_8),
                "error.code",
                "committed",
                "rows_written"))
        .isEqualTo("interrupted|nothing|0");
    assertThat(folder.resolve("shop.db-journal")).doesNotExist();
    assertThat(sql("shop.db", "SELECT * FROM t")).isEqualTo("old");
  }

  @Test
  void aClosedPipeEndsTheRunWithoutAStackTrace() throws Exception {
    sql("in.db", "CREATE TABLE t AS SELECT value FROM generate_series(1, 200000)");
    Process run = start("run", "sqlite:in.db", "-");

    assertThat(run.getInputStream().read()).isEqualTo('{');
    run.getInputStream().close();

    assertThat(run.waitFor()).isEqualTo(1);
    assertThat(errors(run))
        .contains("standard output", "already written")
        .doesNotContain("Exception");
  }

  /** Feeds rows until uncommitted ones have reached the file itself. */
  private Process startLoadAndWaitForItToWrite() throws IOException {
    sql("shop.db", "CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('old')");
    Process load =
        start("run", "-", "sqlite:shop.db", "--into", "t", "--write", "replace", "--json");
    while (Files.size(folder.resolve("shop.db")) < 1 << 20) {
      load.getOutputStream().write(ROWS);
      load.getOutputStream().flush();
    }
    return load;
  }
}
