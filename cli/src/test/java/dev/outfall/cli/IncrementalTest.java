package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The flags and commands of incremental runs and keyed writes, through the real process. */
class IncrementalTest extends CommandCase {
  private static final String PIPELINE =
      " sqlite:in.db sqlite:out.db --read incremental --cursor seq";

  @BeforeEach
  void fillTheSource() {
    sql(
        "in.db",
        """
        PRAGMA journal_mode = WAL;
        CREATE TABLE t (id INTEGER PRIMARY KEY, seq INTEGER, note TEXT, gone BOOLEAN);
        INSERT INTO t VALUES (1, 1, 'a', 0), (2, 2, 'b', 0)""");
  }

  @Test
  void aSecondRunBringsOnlyTheChangesAndMarksDeletedRows() throws Exception {
    String run = "run" + PIPELINE + " --deleted-column gone --soft-delete --json";
    succeed(run);
    sql(
        "in.db",
        "UPDATE t SET seq = 3, gone = 1 WHERE id = 1; INSERT INTO t VALUES (3, 3, 'c', 0)");

    assertThat(json(succeed(run), "rows_read", "committed")).isEqualTo("2|everything");
    assertThat(sql("out.db", "SELECT id, note, _deleted_at IS NOT NULL FROM t"))
        .isEqualTo("1|a|1\n2|b|0\n3|c|0");
  }

  @Test
  void aFullReadUpsertsByVersionMergesAndDeletes() throws Exception {
    file("t.csv", "id,seq,note\n1,0,older\n2,7,newer\n2,5,between\n3,1,new\n");
    succeed("run sqlite:in.db sqlite:out.db --write merge");

    succeed("run t.csv sqlite:out.db --write upsert --key id --version-column seq");
    assertThat(sql("out.db", "SELECT note FROM t")).isEqualTo("a\nnewer\nnew");
    succeed("run sqlite:in.db sqlite:out.db --write delete");
    assertThat(sql("out.db", "SELECT note FROM t")).isEqualTo("new");
  }

  @Test
  void statusShowsTheCheckpointAndTheLagAndCreatesNothing() throws Exception {
    assertThat(succeed("status" + PIPELINE)).contains("has no checkpoint");
    assertThat(folder.resolve("out.db")).doesNotExist();
    succeed("run" + PIPELINE + " --name nightly");
    sql("in.db", "INSERT INTO t VALUES (3, 3, 'c', 0)");

    assertThat(succeed("status" + PIPELINE + " --name nightly"))
        .contains("Pipeline nightly last committed at 20", "t: seq = 2, 1 row behind");
    assertThat(
            json(
                succeed("status" + PIPELINE + " --name nightly --json"),
                "pipeline",
                "epoch",
                "tables[0].position",
                "tables[0].rows_behind"))
        .isEqualTo("nightly|0|seq = 2|1");
  }

  @Test
  void resetMakesTheNextRunCopyTheChosenTablesAfresh() throws Exception {
    sql("in.db", "CREATE TABLE u (seq INTEGER PRIMARY KEY); INSERT INTO u VALUES (1)");
    succeed("run" + PIPELINE);
    sql("out.db", "DELETE FROM t WHERE id = 1; DELETE FROM u");

    assertThat(succeed("reset" + PIPELINE + " --table u")).contains("checkpoint of u.");
    succeed("run" + PIPELINE);
    assertThat(sql("out.db", "SELECT count(*) FROM t; SELECT count(*) FROM u")).isEqualTo("1\n1");

    assertThat(json(succeed("reset" + PIPELINE + " --all --json"), "tables"))
        .isEqualTo("[\"t\",\"u\"]");
    sql("out.db", "DELETE FROM t");
    succeed("run" + PIPELINE);
    assertThat(sql("out.db", "SELECT count(*) FROM t")).isEqualTo("2");
  }

  @Test
  void aStreamKeepsItsCheckpointInTheStateFolder() throws Exception {
    String run = "run sqlite:in.db - --read incremental --cursor seq --state kept --retry-for 0";
    assertThat(succeed(run)).hasLineCount(2);
    sql("in.db", "INSERT INTO t VALUES (3, 2, 'tie', 0)");

    assertThat(succeed(run)).hasLineCount(1).contains("tie");
    assertThat(folder.resolve("kept")).isNotEmptyDirectory();
  }

  @Test
  void aSignalEndsARunThatFollowsWithoutAnError() throws Exception {
    sql("out.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, seq INTEGER, note TEXT, gone BOOLEAN)");
    Process run =
        start(("run" + PIPELINE + " --follow --poll-interval 10ms --json").split(" ", -1));
    await(run, () -> sql("out.db", "SELECT count(*) FROM t").equals("2"));
    sql("in.db", "INSERT INTO t VALUES (3, 3, 'c', 0)");
    await(run, () -> sql("out.db", "SELECT count(*) FROM t").equals("3"));

    Result result = terminate(run);

    assertThat(result.exitCode()).as(result.err()).isZero();
    assertThat(json(result.out(), "status", "rows_written")).isEqualTo("ok|3");
  }

  @Test
  void aSecondSignalCancelsARunThatCannotStop() throws Exception {
    sql("out.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, seq INTEGER, note TEXT, gone BOOLEAN)");
    Process run =
        start(("run" + PIPELINE + " --follow --poll-interval 10ms --json").split(" ", -1));
    await(run, () -> sql("out.db", "SELECT count(*) FROM t").equals("2"));
    // Once this row is in the table, its trigger keeps the epoch from ending.
    sql(
        "out.db",
        """
        CREATE TRIGGER endless AFTER INSERT ON t BEGIN
          SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n);
        END""");
    sql("in.db", "INSERT INTO t VALUES (3, 3, 'c', 0)");
    await(run, () -> Files.exists(folder.resolve("out.db-journal")));

    // Signals that come close together may reach the process as one.
    do {
      run.toHandle().destroy();
    } while (!run.waitFor(1, TimeUnit.SECONDS));

    Result result = finish(run);
    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(json(result.out(), "error.code")).isEqualTo("interrupted");
    assertThat(sql("out.db", "SELECT count(*) FROM t")).isEqualTo("2");
  }

  @Test
  void aFailedRunSaysThatEarlierEpochsStay() throws Exception {
    sql("out.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, seq, note CHECK (note <> 'b'), gone)");

    Result result = outfall(("run" + PIPELINE + " --commit-rows 1").split(" ", -1));

    assertThat(result.exitCode()).isEqualTo(1);
    assertThat(result.err()).contains("id=2", "Earlier commits wrote 1 row.");
    assertThat(sql("out.db", "SELECT note FROM t")).isEqualTo("a");
  }

  private String succeed(String command) throws Exception {
    Result result = outfall(command.split(" ", -1));
    assertThat(result.exitCode()).as(result.err()).isZero();
    return result.out();
  }
}
