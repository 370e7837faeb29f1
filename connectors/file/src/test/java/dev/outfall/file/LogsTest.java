package dev.outfall.file;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Source;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.file.io.TwoCrcs;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.fixtures.Programs;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Incremental reads of files that grow, are renamed and are rotated. */
class LogsTest extends Loading {
  private Instant time = Instant.parse("2020-01-01T00:00:00Z");

  /** Adds to a file, which has then long been left alone. */
  private void append(String name, byte[] bytes) throws IOException {
    Path path = Files.createDirectories(folder.resolve("in")).resolve(name);
    Files.write(path, bytes, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    time = time.plusSeconds(10);
    Files.setLastModifiedTime(path, FileTime.from(time));
  }

  private void append(String name, String text) throws IOException {
    append(name, text.getBytes(UTF_8));
  }

  private void move(String from, String to) throws IOException {
    Files.move(folder.resolve("in/" + from), folder.resolve("in/" + to));
  }

  private String take(String name) throws IOException {
    String text = Files.readString(folder.resolve("in/" + name));
    Files.delete(folder.resolve("in/" + name));
    return text;
  }

  private Pipeline poll(String pattern, String... options) {
    return from(folder + "/in/" + pattern, options)
        .to("sqlite:" + folder + "/out.db")
        .into("t")
        .read(ReadMode.INCREMENTAL);
  }

  private String sql(String script) {
    return Programs.run(
        script + ";", List.of(Programs.find("sqlite3"), "-bail", folder + "/out.db"));
  }

  private static String lines(int from, int to) {
    return IntStream.rangeClosed(from, to).mapToObj(n -> "{\"n\":" + n + "}\n").collect(joining());
  }

  private void assertArrivedInOrder(int last) {
    assertThat(sql("SELECT n FROM t").lines())
        .containsExactlyElementsOf(
            IntStream.rangeClosed(1, last).mapToObj(String::valueOf).toList());
  }

  @ParameterizedTest
  @CsvSource({"csv, UTF-8", "csv, x-UTF-16LE-BOM", "ndjson, UTF-8"})
  void aLogGivesEachRowOnceWhereverItsWriterPauses(String format, String encoding)
      throws IOException {
    String text =
        format.equals("csv")
            ? "n,s\r\n1,é\r\n2,\"a\r\nb\"\r\n3,cd\r\n"
            : "{\"n\":1,\"s\":\"é\"}\n{\"n\":2,\n \"s\":\"a\\r\\nb\"}\n{\"n\":3,\"s\":\"cd\"}\n";
    byte[] bytes = text.getBytes(Charset.forName(encoding));
    append("app.log", Arrays.copyOf(bytes, 2));
    for (int at = 2; at < bytes.length; at++) {
      append("app.log", new byte[] {bytes[at]});
      poll("app.log", "format=" + format).run();
    }

    assertThat(sql("SELECT n, replace(s, char(13, 10), '/') FROM t")).isEqualTo("1|é\n2|a/b\n3|cd");
  }

  @Test
  void aFileThatCameWholeNeedsNoLastLineBreakAndOneThatGrewDoes() throws IOException {
    append("a.csv", "n\n1");
    poll("*").run();
    append("a.csv", "\n2\n3");

    assertThat(poll("*").run().warnings()).anyMatch(warning -> warning.contains("last-line=read"));
    assertArrivedInOrder(2);
    poll("*", "last-line=read").run();
    assertArrivedInOrder(3);
    append("a.csv", "4\n");
    assertThat(refusal(poll("*")::run)).contains("has since become longer", "last-line=wait");
  }

  @Test
  void aFaultInALaterLineHasItsNumberInTheFile() throws IOException {
    append("a.csv", "n,s\n1,\"a\nb\"\n");
    append("a.ndjson", lines(1, 2));
    poll("a.csv").run();
    poll("a.ndjson").into("u").run();
    append("a.csv", "2\n");
    append("a.ndjson", "oops\n");

    assertThat(refusal(poll("a.csv")::run)).contains("line 4");
    assertThat(refusal(poll("a.ndjson").into("u")::run)).contains("line 3");
  }

  @ParameterizedTest
  @ValueSource(strings = {"app.log*", "*.log", "app.log"})
  void rotationLosesAndDoublesNothingWhetherOrNotThePatternSeesIt(String pattern)
      throws IOException {
    Pipeline poll = poll(pattern, "format=ndjson");
    append("app.log", lines(1, 2));
    poll.run();
    append("app.log", lines(3, 3));
    move("app.log", "app.log.1");
    poll.run();
    append("app.log.1", lines(4, 4));
    append("app.log", lines(5, 5));
    poll.run();
    assertArrivedInOrder(5);

    // Twice between two polls, and with compression.
    append("app.log.3.gz", gzip(take("app.log.1")));
    append("app.log.2.gz", gzip(take("app.log") + lines(6, 6)));
    append("app.log.1", lines(7, 7));
    append("app.log", lines(8, 8));
    poll.run();

    assertArrivedInOrder(8);
    assertThat(poll.run().rowsRead()).isZero();
  }

  @Test
  void aGenerationThatNoPollSawWithRowsIsFoundLater() throws IOException {
    append("app.csv.0", "n\n0\n");
    append("app.csv", "n\n1\n");
    poll("app.csv").run();
    move("app.csv", "app.csv.1");
    append("app.csv", "n\n");
    poll("app.csv").run();
    append("app.csv", "2\n");
    move("app.csv", "app.csv.2");
    append("app.csv", "n\n3\n");

    poll("app.csv").run();

    assertArrivedInOrder(3);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLogThatIsRotatedInTheMiddleOfAPollLosesNothing(boolean byCopy) throws IOException {
    append("app.log", "n\n1\n");
    poll("app.log", "format=csv").run();
    // The warning about the empty row comes between two passes.
    append("app.log", "2\n\n");
    Path log = folder.resolve("in/app.log");
    Pipeline poll =
        poll("app.log", "format=csv", "settle-time=1ms")
            .onWarning(
                warning -> {
                  try {
                    if (!Files.exists(log.resolveSibling("app.log.1"))) {
                      Files.copy(log, log.resolveSibling("copy"));
                      move(byCopy ? "copy" : "app.log", "app.log.1");
                      Files.writeString(log, "n\n3\n");
                    }
                  } catch (IOException e) {
                    throw new UncheckedIOException(e);
                  }
                });

    poll.run();
    poll.run();

    assertThat(sql("SELECT * FROM t")).isEqualTo("1\n2\n\n3");
  }

  /** Each case has the backup, how it is made, whether the file grew before, and its new text. */
  @ParameterizedTest
  @CsvSource({
    "a.csv, a.csv.1, copy, false, n 5 2 3",
    "a.csv, a.csv.1, copy, true, n 5 2 3",
    "a.csv, a.csv.1, copy, false, n 7 8 9",
    "a.csv, a.csv.1, move, false, n 5 2 3",
    "a.csv, a.csv.1, move and poll, false, n 5 2 3",
    "a.csv, a.csv.1.gz, pack, true, n 3",
    "a.csv, a-2020-01-01.csv, copy, false, n 1 5 3",
    "a.csv, backup.csv, copy, false, n 5 2 3",
    "a.log, a.log.1, copy, true, n 5 2 3"
  })
  void aFileThatWasEditedAfterABackupIsNoRotatedLog(
      String name, String backup, String how, boolean grew, String edited) throws IOException {
    Pipeline poll = poll(backup.startsWith("a") ? name : "*", "format=csv");
    append(name, "n\n1\n2\n");
    if (grew) {
      poll.run();
    }
    append(name, "3\n");
    poll.run();
    Path file = folder.resolve("in/" + name);
    switch (how) {
      case "copy" -> append(backup, Files.readString(file));
      case "pack" -> append(backup, gzip(Files.readString(file)));
      default -> move(name, backup);
    }
    if (how.endsWith("poll")) {
      poll.run();
    }
    Files.writeString(file, "");
    append(name, edited.replace(' ', '\n') + "\n");

    assertThat(refusal(poll::run)).contains(name + " may repeat rows of", backup, "rotation=trust");
    assertArrivedInOrder(3);
  }

  @Test
  void aBackupOfALogThatGoesOnIsNoMissedGeneration() throws IOException {
    append("a.ndjson", lines(1, 1));
    poll("a.ndjson").run();
    move("a.ndjson", "a.ndjson.1");
    append("a.ndjson", lines(2, 3));
    poll("a.ndjson").run();
    append("a.ndjson.2", lines(2, 3));

    assertThat(refusal(poll("a.ndjson")::run)).contains("a.ndjson.2 may repeat rows of");
    assertArrivedInOrder(3);
  }

  @Test
  void aJsonArrayThatWasEditedAfterABackupIsRefusedOrReadAgainByKey() throws IOException {
    append("a.json", "[{\"n\":1}]");
    poll("a.json").run();
    poll("a.json").into("u").name("u").key("n").run();
    append("a-1.json", take("a.json"));
    append("a.json", "[{\"n\":1},{\"n\":2}]");

    assertThat(refusal(poll("a.json")::run)).contains("a.json may repeat rows of");
    poll("a.json").into("u").name("u").key("n").run();
    assertThat(sql("SELECT * FROM u")).isEqualTo("1\n2");
  }

  @Test
  void aLogThatRepeatsItsLinesIsFollowedOnTheUsersWord() throws IOException {
    append("a.ndjson", lines(1, 2));
    poll("a.ndjson").run();
    append("a.ndjson.1", take("a.ndjson"));
    append("a.ndjson", lines(2, 2));

    poll("a.ndjson", "rotation=trust").run();

    assertThat(sql("SELECT group_concat(n, ' ') FROM t")).isEqualTo("1 2 2");
  }

  @Test
  void aLogThatIsCopiedAndTruncatedIsKnownAgain() throws IOException {
    append("app.csv", "n\n1\n");
    poll("app.csv").run();
    append("app-2020-01-01.csv", take("app.csv") + "2\n");
    append("app.csv", "n\n3\n");

    poll("app.csv").run();

    assertArrivedInOrder(3);
  }

  @Test
  void aLogThatGoesOnWithoutItsHeaderIsRefusedUntilItHasOne() throws IOException {
    append("app.csv", "n\n1\n");
    poll("app.csv").run();
    move("app.csv", "app.csv.1");
    append("app.csv", "2\n3\n");

    assertThat(refusal(poll("app.csv")::run)).contains("app.csv", "may be a row");
    append("app.csv", "n\n" + take("app.csv"));
    poll("app.csv").run();

    assertArrivedInOrder(3);
  }

  @Test
  void aPieceWithoutTheHeaderIsRefusedInAFullReadToo() throws IOException {
    append("a.csv", "n\nx\n");
    append("b.csv", "y\nz\n");

    assertThat(refusal(from(folder + "/in/*.csv").to(new MemorySink())::run))
        .contains("b.csv", "may be a row", "types");
    assertThat(run(from(folder + "/in/*.csv", "types=y:text"), new MemorySink()).rows())
        .containsExactly(row("x", null), row(null, "z"));
  }

  @ParameterizedTest
  @CsvSource({
    "app.log, app.log, '', 1 1 3",
    "app.log, app.log*, 2, 1 2 1 3",
    "app.csv, app.csv, '', 1 3"
  })
  void aNewLogMayBeginAsTheOldOneDidButAnExportThatRepeatsAllOfItGoesOn(
      String name, String pattern, String unread, String expected) throws IOException {
    Pipeline poll = poll(pattern, "format=csv");
    append(name, "n\n1\n");
    poll.run();
    append(name, unread.isEmpty() ? "" : unread + "\n");
    move(name, name + ".1");
    append(name, "n\n1\n3\n");

    poll.run();
    poll.run();

    assertThat(sql("SELECT group_concat(n, ' ') FROM t")).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"t.jsonl.1, t.jsonl.2", "t-2020-01-01.jsonl, t-2020-01-02.jsonl"})
  void aLogThatIsRotatedInAFolderStaysOneTable(String first, String second) throws IOException {
    Pipeline poll =
        from(folder + "/in/", "format=ndjson")
            .to("sqlite:" + folder + "/out.db")
            .read(ReadMode.INCREMENTAL);
    append("t.jsonl", lines(1, 1));
    poll.run();
    append("t.jsonl", lines(2, 2));
    move("t.jsonl", first);
    append("t.jsonl", lines(3, 3));
    assertThat(poll.run().rowsRead()).isEqualTo(2);
    append(first + ".gz", gzip(take(first)));
    move("t.jsonl", second);
    append("t.jsonl", lines(4, 4));
    append("other.jsonl", lines(1, 1));

    assertThat(poll.run().rowsRead()).isEqualTo(2);

    assertThat(poll.run().rowsRead()).isZero();
    assertArrivedInOrder(4);
  }

  @Test
  void aFolderHasOneTableForALogButTwoForAFileAndItsSecondDownload() throws IOException {
    for (String name : List.of("app.log", "app.log.1", "t.jsonl", "t.jsonl.1")) {
      append(name, lines(1, 1));
    }

    assertThat(from(folder + "/in/", "format=ndjson").discover())
        .map(table -> table.resource().name().name())
        .containsExactly("app.log", "t", "t.jsonl.1");
  }

  @Test
  void aRenamedFileIsKnownAgainButAnotherWithTheSameRowsIsNew() throws IOException {
    append("a.ndjson", lines(1, 1));
    poll("*").run();
    move("a.ndjson", "b.ndjson");
    assertThat(poll("*").run().rowsRead()).isZero();
    move("b.ndjson", "c.ndjson");
    append("c.ndjson", lines(2, 2));
    assertThat(poll("*").run().rowsRead()).isEqualTo(1);

    append("d.ndjson", lines(1, 2));
    assertThat(poll("*").run().rowsRead()).isEqualTo(2);
    append("e.ndjson", take("c.ndjson"));
    assertThat(poll("*").run().rowsRead()).isEqualTo(2);
  }

  @Test
  void aFileThatWasRewrittenAndIsLongerIsStillRefused() throws IOException {
    append("a.ndjson", lines(1, 9_000));
    poll("*").run();
    append("a.ndjson", take("a.ndjson").replace(":4500}", ":4501}") + lines(9_001, 9_001));

    assertThat(refusal(poll("*")::run)).contains("a.ndjson has changed");
  }

  @Test
  void aLoadThatFailsAmongNewLinesGoesOnAfterMoreGrowthAndARotation() throws IOException {
    Pipeline poll = poll("app.log", "format=ndjson").commitRows(100);
    append("app.log", lines(1, 50));
    poll.run();
    sql(
        "CREATE TRIGGER g BEFORE INSERT ON t WHEN new.n = 400 BEGIN SELECT RAISE(ABORT, 'no'); END");
    append("app.log", lines(51, 500));
    assertThat(refusal(poll::run)).contains("SQLite says: no");
    assertThat(sql("SELECT count(*) FROM t; DROP TRIGGER g")).isEqualTo("350");
    append("app.log", lines(501, 510));
    move("app.log", "app.log.1");
    append("app.log", lines(511, 520));

    poll.run();

    assertArrivedInOrder(520);
  }

  @Test
  void aDestinationThatJoinsOrLagsGetsTheLinesThatItLacks() throws IOException {
    Function<List<String>, Pipeline> to =
        names -> {
          Pipeline poll =
              from(folder + "/in/app.log*", "format=ndjson")
                  .name("p")
                  .into("t")
                  .read(ReadMode.INCREMENTAL);
          names.forEach(name -> poll.to("sqlite:" + folder + "/" + name));
          return poll;
        };
    append("app.log", lines(1, 2));
    to.apply(List.of("lead.db")).run();
    append("app.log", lines(3, 3));
    to.apply(List.of("lead.db", "out.db")).run();
    append("app.log", lines(4, 4));
    move("app.log", "app.log.1");
    append("app.log", lines(5, 5));
    to.apply(List.of("lead.db")).run();
    append("app.log", lines(6, 6));

    to.apply(List.of("lead.db", "out.db")).run();

    assertArrivedInOrder(6);
  }

  @Test
  void aTypeThatWasGuessedNeverAltersALaterValueButOneThatTheUserMadeMay() throws IOException {
    append("a.csv", "zip\n12345\n");
    poll("*").run();
    sql("CREATE TABLE own (zip INTEGER)");
    poll("*").into("own").name("own").run();
    append("b.csv", "zip\n02134\n");

    assertThat(refusal(poll("*")::run)).contains("b.csv", "line 2", "02134", "earlier files");
    assertThat(refusal(poll("*", "types=zip:text")::run)).contains("02134");
    assertThat(sql("SELECT * FROM t")).isEqualTo("12345");
    poll("*").into("own").name("own").run();
    assertThat(sql("SELECT * FROM own")).isEqualTo("12345\n2134");
    sql("ALTER TABLE t RENAME TO old; CREATE TABLE t (zip TEXT); INSERT INTO t SELECT * FROM old");
    poll("*").run();
    assertThat(sql("SELECT * FROM t")).isEqualTo("12345\n02134");
  }

  @Test
  void whatEarlierFilesShowedOfDatesAndNumbersIsRemembered() throws IOException {
    append("a.csv", "d;m;ok\n13/04/2024;1,5;Y\n14/04/2024;2;N\n");
    poll("*").run();
    append("b.csv", "d;m;ok\n03/04/2024;1.200;N\n");
    poll("*").run();
    assertThat(sql("SELECT * FROM t WHERE rowid = 3")).isEqualTo("2024-04-03|1200.0|0");

    append("c.csv", "d;m;ok\n04/15/2024;1;Y\n");
    poll("*").run();
    append("d.csv", "d;m;ok\n05/06/2024;1;Y\n");
    assertThat(refusal(poll("*")::run)).contains("05/06/2024");
  }

  @Test
  void aCheckpointOfTheFirstReleaseGoesOnWithinAFileThatHasEmptyRows() throws IOException {
    String text = "n,s\n1,a\n,\n2,b\n3,c\n";
    append("a.csv", text);
    TwoCrcs hash = new TwoCrcs();
    hash.update(text.getBytes(UTF_8), 0, text.length());
    VersionedBytes afterThreeRows =
        VersionedBytes.write(
            1,
            out -> {
              out.writeUTF(folder + "/in/a.csv");
              out.writeInt(0);
              out.writeInt(1);
              out.writeShort(0);
              out.writeUTF(folder + "/in/a.csv");
              out.writeLong(text.length());
              out.writeLong(time.getEpochSecond());
              out.writeInt(0);
              out.writeLong(hash.value());
              out.writeLong(3);
              out.writeBoolean(false);
            });
    append("a.csv", "4,d\n");
    Resume resume =
        new Resume(
            new Checkpoint(Map.of(TableName.of("a"), afterThreeRows)),
            List.of(),
            100,
            false,
            Instant.now(),
            Optional.empty());
    MemorySink sink = new MemorySink();

    try (FileSource files = source(folder + "/in/a.csv", InputStream.nullInputStream())) {
      Source resumed = context -> files.resume(context, resume);
      Pipeline.from(resumed).to(sink).run();
    }

    assertThat(sink.rows("a")).containsExactly(row(3L, "c"), row(4L, "d"));
  }
}
