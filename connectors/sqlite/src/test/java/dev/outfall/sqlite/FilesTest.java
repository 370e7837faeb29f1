package dev.outfall.sqlite;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.Programs;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.LockWait;
import dev.outfall.sqlite.sink.Destination;
import dev.outfall.sqlite.sink.SqliteSink;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FilesTest extends SqliteCase {
  private static final Field ID = ColumnType.INT64.field("id", true);
  // Larger than the sink's cache, so that it has to write to the file before the commit.
  private static final String LARGE =
      "CREATE TABLE t AS SELECT value AS id, randomblob(4000) AS b FROM generate_series(1, 12000)";

  @Test
  void oddCharactersInAPathArePartOfTheName() throws IOException {
    out = folder.resolve("a b?mode=memory#c%20.db");
    write(ID, 1).run();

    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files).containsExactly(out);
    }
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1");
    assertThat(read(Pipeline.from("sqlite:" + out)).rows("t")).containsExactly(row(1L));
  }

  @ParameterizedTest
  @ValueSource(strings = {"sqlite:", "sqlite::memory:"})
  void anAddressWithoutAFileIsRefused(String address) {
    assertThatThrownBy(() -> write(ID, 1).to(address).run()).hasMessageContaining("names no file");
  }

  @Test
  void whatIsMissingOrNotADatabaseIsNamedAndLeftAlone() throws IOException {
    assertRefused(copy(), ErrorCode.NOT_FOUND, "in.db", "does not exist");
    assertRefused(
        write(ID, 1).to("sqlite:" + folder.resolve("no/x.db")),
        ErrorCode.NOT_FOUND,
        "the folder " + folder.resolve("no"));
    assertRefused(write(ID, 1).to("sqlite:" + folder), ErrorCode.BAD_INPUT, "a folder");
    assertThat(folder).isEmptyDirectory();

    for (String text : List.of("id,name\n1,a\n", "x")) {
      Files.writeString(in, text);
      assertRefused(copy(), ErrorCode.BAD_INPUT, "in.db", "not a SQLite database");
      assertRefused(write(ID, 1).to("sqlite:" + in), ErrorCode.BAD_INPUT, "not a SQLite database");
      assertThat(in).hasContent(text);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"DELETE", "WAL"})
  void aLargeTableIsCopiedWithinOneFile(String journal) {
    sql(out, "PRAGMA journal_mode = " + journal + ";" + LARGE);

    toOut(Pipeline.from("sqlite:" + out)).into("u").sinkOption("lock-timeout", "1ms").run();

    assertThat(
            sql(
                out,
                "SELECT count(*) FROM t JOIN u ON t.rowid = u.rowid AND t.b = u.b; PRAGMA journal_mode"))
        .isEqualTo("12000\n" + journal.toLowerCase(Locale.ROOT));
  }

  @Test
  void aTableIsNotCopiedOntoItselfUnderAnotherSpelling() throws IOException {
    write(ID, 1).run();
    Files.createSymbolicLink(in, out);

    assertRefused(copy().into("T").write(WriteMode.REPLACE), ErrorCode.CONFLICT, "also reads");
  }

  @Test
  void tablesThatAreWrittenSideBySideAllArriveWhole() {
    for (int i = 0; i < 6; i++) {
      sql(
          in,
          "CREATE TABLE t"
              + i
              + " AS SELECT value, 'x' || value AS text FROM generate_series(1, 3001)");
    }

    copy().parallelism(4).batchRows(100).run();

    assertThat(sql(out, ".sha3sum\n")).isEqualTo(sql(in, ".sha3sum\n"));
  }

  @ParameterizedTest
  @CsvSource({"BEGIN IMMEDIATE, false", "BEGIN, false", "BEGIN, true"})
  void aLockTimesOutAndNamesItsHolder(String begin, boolean large) throws Exception {
    sql(in, large ? LARGE : "CREATE TABLE t AS SELECT 1 AS id");
    sql(out, "CREATE TABLE other (v)");
    Process holder = hold(begin);
    try {
      Pipeline blocked = copy().sinkOption("lock-timeout", "50ms");
      assertRefused(
          blocked, ErrorCode.LOCK_TIMEOUT, "process " + holder.pid() + " (sqlite3)", "50ms");
    } finally {
      holder.destroyForcibly().waitFor();
    }
  }

  @Test
  void cancellingEndsAWaitForALock() throws Exception {
    sql(out, "CREATE TABLE other (v)");
    Process holder = hold("BEGIN IMMEDIATE");
    try {
      assertCancelEnds(write(ID, 1).sinkOption("lock-timeout", "1h"), LockWait.class.getName());
    } finally {
      holder.destroyForcibly().waitFor();
    }
  }

  @Test
  void cancellingEndsAQueryThatNeverWould() {
    sql(in, "CREATE TABLE t (v)");
    String endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n";

    assertCancelEnds(copy().query(endless), "copyAside");
  }

  @Test
  void aRunThatWaitedForAFileWhichWasThenRemovedStillKeepsItsRows() {
    Destination failing = new Destination(out, Duration.ofSeconds(1));
    Database held = failing.lock(() -> false);
    AtomicBoolean removed = new AtomicBoolean();
    // The waiting run asks whether it is cancelled, and in that moment the other one fails.
    BooleanSupplier whileWaiting =
        () -> {
          if (!removed.getAndSet(true)) {
            held.close();
            failing.removeIfUnused();
          }
          return false;
        };

    try (Database second = new Destination(out, Duration.ofMinutes(1)).lock(whileWaiting)) {
      second.execute("CREATE TABLE t AS SELECT 1");
      second.execute("COMMIT");
    }

    assertThat(removed).isTrue();
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1");
  }

  @Test
  void aRepeatedCommitChangesNothingAndOneAfterAnAbortFails() {
    SqliteSink sink = new SqliteSink(out, Duration.ofSeconds(1));
    List<CommitOutcome> outcomes = new ArrayList<>();
    Sink twice =
        (Sink)
            Proxy.newProxyInstance(
                Sink.class.getClassLoader(),
                new Class<?>[] {Sink.class},
                (proxy, method, arguments) -> {
                  if (method.getName().equals("commit")) {
                    outcomes.add(sink.commit((Commit) arguments[0]));
                    outcomes.add(sink.commit((Commit) arguments[0]));
                  }
                  return method.invoke(sink, arguments);
                });

    write(ID, 1).to(twice).run();
    sink.abort();
    sink.abort();

    assertThat(outcomes).containsExactly(CommitOutcome.COMMITTED, CommitOutcome.ALREADY_COMMITTED);
    assertThat(sink.commit(new Commit(new Epoch("p", "l", 1), List.of(), Optional.empty())))
        .isInstanceOf(CommitOutcome.Failed.class);
    assertThat(sql(out, "SELECT * FROM t")).isEqualTo("1");
  }

  private Process hold(String begin) throws IOException {
    Process holder = new ProcessBuilder(Programs.find("sqlite3"), out.toString()).start();
    holder.getOutputStream().write((begin + "; SELECT count(*) FROM other;\n").getBytes(UTF_8));
    holder.getOutputStream().flush();
    assertThat(holder.getInputStream().read()).isEqualTo('0');
    return holder;
  }

  /** Cancels once some thread is inside the named code. */
  private static void assertCancelEnds(Pipeline pipeline, String code) {
    Run run = pipeline.start();
    while (Thread.getAllStackTraces().values().stream()
        .flatMap(Arrays::stream)
        .noneMatch(frame -> frame.toString().contains(code))) {
      assertThat(run.awaitFor(Duration.ofMillis(5))).isFalse();
    }
    run.cancel();
    assertThat(run.await().error().orElseThrow().code()).isEqualTo(ErrorCode.INTERRUPTED);
  }
}
