package dev.outfall.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.job.Connectors;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.User;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Several destinations that hold checkpoints, through faults between their commits. */
class FanOutTest extends CommandCase {
  private static final String COUNT = "SELECT count(*), count(DISTINCT id) FROM t";

  enum Origin {
    SQLITE,
    POSTGRESQL,
    FILES,
    LOG
  }

  @ParameterizedTest
  @EnumSource
  void whicheverDestinationIsBehindCatchesUpAloneAndNothingIsDoubled(Origin origin)
      throws IOException {
    Database source =
        origin == Origin.FILES
            ? null
            : (origin == Origin.SQLITE ? Database.Kind.SQLITE : Database.Kind.POSTGRESQL)
                .create(folder, User.REPLICATOR);
    List<Database> destinations =
        List.of(
            Database.Kind.SQLITE.create(folder),
            Database.Kind.SQLITE.create(folder),
            Database.Kind.SQLITE.create(folder));
    Faults faults = new Faults(origin.name().length());
    List<String> warnings = new CopyOnWriteArrayList<>();
    Path letters = folder.resolve("bad.ndjson");
    Pipeline pipeline =
        Pipeline.from(source == null ? folder + "/t*.csv" : source.address())
            .name("p")
            .into("t")
            .write(WriteMode.APPEND)
            .cast("v", "int16")
            .deadLetter(letters.toString())
            .commitRows(7)
            .retryFor(Duration.ZERO)
            .onWarning(warnings::add);
    destinations.forEach(to -> pipeline.alsoTo(() -> faults.around(sink(to.address()))));
    pipeline.read(origin == Origin.LOG ? ReadMode.CDC : ReadMode.INCREMENTAL);
    if (source == null) {
      pipeline.sourceOption("settle-time", "1ms");
    } else {
      source.sql("CREATE TABLE t (id INT PRIMARY KEY, tick INT, v INT)");
    }
    if (source != null && origin != Origin.LOG) {
      pipeline.cursor("tick").sourceOption("late-rows", "12");
    }

    int rounds = 12;
    for (int round = 0; round < rounds; round++) {
      // Ticks tie within a round and across two, and each round has a row that no destination can
      // take.
      List<String> rows =
          IntStream.range(20 * round, 20 * round + 20)
              .mapToObj(id -> id + "," + (id + 1) / 3 + "," + (id % 20 == 5 ? 99_999 : 1))
              .toList();
      if (source == null) {
        file("t" + (100 + round) + ".csv", "id,tick,v\n" + String.join("\n", rows) + "\n");
      } else {
        source.sql(
            rows.stream().map(row -> "INSERT INTO t VALUES (" + row + ")").collect(joining(";")));
      }
      faults.allow(Math.min(round, 1));
      pipeline.start().await();
    }
    faults.allow(0);
    pipeline.run();

    for (Database to : destinations) {
      assertThat(to.sql(COUNT)).isEqualTo(19 * rounds + "|" + 19 * rounds);
    }
    assertThat(DuckDb.sql("SELECT count(*), count(DISTINCT \"row\".id) FROM '" + letters + "'"))
        .isEqualTo(rounds + "|" + rounds);
    assertThat(warnings).anyMatch(warning -> warning.contains("catches up first"));
    pipeline.reset(true);
  }

  @Test
  void aDroppedDestinationStaysIncompleteUntilItIsResetAndIsThenCopiedAlone() throws Exception {
    Database source = Database.Kind.POSTGRESQL.create(folder, User.REPLICATOR);
    Database kept = Database.Kind.POSTGRESQL.create(folder);
    Database fickle = Database.Kind.SQLITE.create(folder);
    source.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)");
    Pipeline pipeline =
        Pipeline.from(source.address())
            .to(fickle.address())
            .alsoTo(kept.address())
            .read(ReadMode.CDC);
    pipeline.run();
    fickle.sql(
        "CREATE TRIGGER no BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, 'closed today'); END");
    source.sql("INSERT INTO t VALUES (3); DELETE FROM t WHERE id = 1");

    assertThatThrownBy(pipeline::run).hasMessageContaining("closed today");
    assertThat(kept.sql("SELECT id FROM t ORDER BY 1")).isEqualTo("1\n2");
    pipeline.dropFailedDestinations().run();
    fickle.sql("DROP TRIGGER no");
    source.sql("INSERT INTO t VALUES (4)");
    Result later =
        outfall(
            "run", source.address(), fickle.address(), kept.address(), "--read", "cdc", "--json");

    assertThat(
            json(
                later.out(),
                "status",
                "rows_written",
                "destinations[0].incomplete",
                "destinations[1].committed"))
        .as(later.err())
        .matches("(?s)ok\\|1\\|.*closed today.*\\|everything");
    assertThat(pipeline.status().destinations())
        .extracting(each -> each.incomplete().isPresent())
        .containsExactly(true, false);
    assertThat(fickle.sql("SELECT id FROM t ORDER BY 1")).isEqualTo("1\n2");

    pipeline.resetDestination(fickle.address());
    source.sql("INSERT INTO t VALUES (5)");
    Report mended = pipeline.run();

    assertThat(mended.destinations())
        .extracting(Report.Destination::rowsWritten)
        .containsExactly(4L, 1L);
    assertThat(List.of(kept, fickle))
        .allSatisfy(
            to -> assertThat(to.sql("SELECT id FROM t ORDER BY 1")).isEqualTo("2\n3\n4\n5"));
    pipeline.reset(true);
  }

  @Test
  void aRowThatOneDestinationRefusesIsALetterForThatOneAlone() throws IOException {
    Database strict = Database.Kind.SQLITE.create(folder);
    Database lenient = Database.Kind.SQLITE.create(folder);
    strict.sql("CREATE TABLE t (id INT CHECK (id < 2))");
    file("t.csv", "id\n1\n2\n");
    Path letters = folder.resolve("bad.ndjson");
    Pipeline pipeline =
        Pipeline.from(folder + "/t.csv")
            .to(lenient.address())
            .alsoTo(strict.address())
            .write(WriteMode.APPEND)
            .deadLetter(letters.toString());

    assertThat(pipeline.run().destinations())
        .extracting(Report.Destination::rowsRejected)
        .containsExactly(0L, 1L);
    assertThat(json(Files.readString(letters), "rejected_by")).isEqualTo(strict.address());
    strict.sql("ALTER TABLE t RENAME TO old; CREATE TABLE t AS SELECT * FROM old");
    assertThat(pipeline.replay(letters).await().error()).isEmpty();

    assertThat(List.of(strict.sql(COUNT), lenient.sql(COUNT))).containsOnly("2|2");
  }

  @Test
  void optionsGoWhereTheyAreDeclaredOrNumberedAndAGlobIsNoListOfDestinations() throws Exception {
    file("a.csv", "id\n1\n");
    file("b.csv", "id\n2\n");

    Result globbed = outfall("run", "a.csv", "b.csv", "sqlite:x.db");
    Result fanned =
        outfall(
            "run",
            "a.csv",
            "sqlite:x.db",
            "one/",
            "two/",
            "--sink-option",
            "format=csv",
            "--sink-option",
            "3:format=ndjson");

    assertThat(globbed.exitCode()).isEqualTo(2);
    assertThat(globbed.err()).contains("put it in quotes");
    assertThat(folder.resolve("b.csv")).hasContent("id\n2");
    assertThat(fanned.out()).as(fanned.err()).contains("sqlite:x.db: 1 row.", "two/: 1 row.");
    assertThat(DuckDb.sql("FROM '%s/one/a/*.csv'; FROM '%1$s/two/a/*.ndjson'".formatted(folder)))
        .isEqualTo("1\n1");
    assertThatThrownBy(
            Pipeline.from("a.csv").to("x/").alsoTo("sqlite:y.db").sinkOption("fromat", "csv")::run)
        .hasMessageContaining("Did you mean format?");
    assertThatThrownBy(Pipeline.from("a.csv").to("sqlite:y.db").alsoTo("sqlite:./y.db")::run)
        .hasMessageContaining("a destination twice");
  }

  private static Sink sink(String address) {
    SinkFactory factory =
        Connectors.sinks().stream()
            .filter(each -> each.schemes().contains(new Address(address).scheme()))
            .findFirst()
            .orElseThrow();
    return factory.create(new Address(address), Options.of(factory.options(), Map.of()));
  }

  @Test
  void aDestinationThatJoinsAfterAColumnAndATableWereDroppedBecomesLevel() {
    Database source = Database.Kind.POSTGRESQL.create(folder, User.REPLICATOR);
    List<Database> both =
        List.of(Database.Kind.SQLITE.create(folder), Database.Kind.SQLITE.create(folder));
    source.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, gone INT NOT NULL); CREATE TABLE u (id INT PRIMARY KEY); INSERT INTO t VALUES (1, 1)");
    Pipeline pipeline =
        Pipeline.from(source.address()).to(both.get(0).address()).name("p").read(ReadMode.CDC);
    pipeline.run();
    source.sql("ALTER TABLE t DROP gone; DROP TABLE u");

    pipeline.alsoTo(both.get(1).address()).run();
    source.sql("INSERT INTO t VALUES (2)");

    assertThat(pipeline.run().warnings()).noneMatch(warning -> warning.contains("catches up"));
    assertThat(both).allSatisfy(to -> assertThat(to.sql(COUNT)).isEqualTo("2|2"));
    pipeline.reset(true);
  }

  @Test
  void aDestinationThatJoinsUnderAnotherFilterIsRefusedBeforeItTakesOnTheCheckpoint() {
    sql("s.db", "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)");
    Function<String, Pipeline> filtered =
        where ->
            Pipeline.from("sqlite:" + folder + "/s.db")
                .to("sqlite:" + folder + "/a.db")
                .name("p")
                .read(ReadMode.INCREMENTAL)
                .cursor("id")
                .where(where);
    filtered.apply("id > 0").run();

    assertThatThrownBy(filtered.apply("id > 2").alsoTo("sqlite:" + folder + "/b.db")::run)
        .hasMessageContaining("another --where");
    filtered.apply("id > 0").alsoTo("sqlite:" + folder + "/b.db").run();

    assertThat(sql("b.db", COUNT)).isEqualTo("3|3");
  }

  @Test
  void anOutageAtTheStartOfALaterRunIsWaitedOutBeforeADestinationIsDropped() {
    sql("s.db", "CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)");
    AtomicBoolean down = new AtomicBoolean();
    Supplier<Sink> fickle =
        () -> {
          Sink real = sink("sqlite:" + folder + "/b.db");
          return (Sink)
              Proxy.newProxyInstance(
                  getClass().getClassLoader(),
                  Faults.abilitiesOf(real),
                  (proxy, method, arguments) -> {
                    if (method.getName().equals("peek") && down.getAndSet(false)) {
                      throw new OutfallException(ErrorCode.UNAVAILABLE, Faults.OUTAGE);
                    }
                    return method.invoke(real, arguments);
                  });
        };
    Pipeline pipeline =
        Pipeline.from("sqlite:" + folder + "/s.db")
            .to("sqlite:" + folder + "/a.db")
            .alsoTo(fickle)
            .name("p")
            .read(ReadMode.INCREMENTAL)
            .cursor("id")
            .dropFailedDestinations();
    pipeline.run();
    sql("s.db", "INSERT INTO t VALUES (2)");
    down.set(true);

    assertThat(pipeline.run().warnings()).singleElement().asString().contains("Trying again");
    assertThat(sql("b.db", COUNT)).isEqualTo("2|2");
  }

  @Test
  void aTableThatOneDestinationHasCommittedIsNotTriedAgain() {
    sql("s.db", "CREATE TABLE t (id INT); CREATE TABLE u (id INT); INSERT INTO t VALUES (1)");
    Supplier<Sink> refusing =
        () -> {
          Sink real = sink("sqlite:" + folder + "/b.db");
          return (Sink)
              Proxy.newProxyInstance(
                  getClass().getClassLoader(),
                  Faults.abilitiesOf(real),
                  (proxy, method, arguments) ->
                      method.getName().equals("commit")
                          ? new CommitOutcome.Failed(
                              new OutfallException(ErrorCode.CONFLICT, "a foreign key fails")
                                  .about(TableName.of("t")))
                          : method.invoke(real, arguments));
        };

    Report report =
        Pipeline.from("sqlite:" + folder + "/s.db")
            .to("sqlite:" + folder + "/a.db")
            .alsoTo(refusing)
            .write(WriteMode.APPEND)
            .skipFailedTables()
            .start()
            .await();

    assertThat(report.failedTables()).containsKey(TableName.of("t"));
    assertThat(sql("a.db", COUNT)).isEqualTo("1|1");
  }

  @Test
  void aTableWhoseRowsPointAtALaterOneIsTriedAgainAfterIt() {
    String tables =
        "CREATE TABLE child (id INT PRIMARY KEY, parent INT REFERENCES parent); CREATE TABLE parent (id INT PRIMARY KEY);";
    sql("s.db", tables + "INSERT INTO parent VALUES (7); INSERT INTO child VALUES (1, 7)");
    sql("a.db", tables);

    Report report =
        Pipeline.from("sqlite:" + folder + "/s.db")
            .to("sqlite:" + folder + "/a.db")
            .skipFailedTables()
            .skipBadRows()
            .maxRejected(0)
            .run();

    assertThat(report.warnings()).anyMatch(warning -> warning.contains("Going on"));
    assertThat(sql("a.db", "SELECT * FROM child JOIN parent ON parent = parent.id"))
        .isEqualTo("1|7|7");
  }
}
