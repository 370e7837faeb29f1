package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.RedisServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a user may change between two runs of a pipeline: its flags, and its table. */
class ContinuityTest extends SourcesCase {
  private static final String ROWS =
      "create table t (id int primary key, \"aB\" text, b text, gone int); insert into t values (1, 'a', 'b', 0), (2, 'c', 'd', 1)";
  private static final String MORE = "insert into t values (3, 'e', 'f', 0)";

  @ParameterizedTest
  @CsvSource({
    "SQLITE_POLL, '', rename:b=c, with no --rename b",
    "SQLITE_POLL, rename:b=c, '', with --rename b",
    "SQLITE_POLL, rename:b=c, rename:b=d, with another --rename b",
    "SQLITE_POLL, '', rename:b=aB rename:aB=b, with no --rename aB",
    "SQLITE_POLL, '', names:snake, with no --names",
    "SQLITE_POLL, write:merge, write:merge deleted-column:gone, with no --deleted-column",
    "SQLITE_POLL, write:merge deleted-column:gone, write:merge, with --deleted-column",
    "POSTGRESQL_CDC, names:snake, '', with --names",
    "POSTGRESQL_CDC, soft-delete:true, '', with --soft-delete",
    "POSTGRESQL_CDC, exclude:b, '', without \"b\"",
    "POSTGRESQL_CDC, 'select:id,b', 'select:id,b,aB', without \"aB\""
  })
  void flagsThatWouldPartOldRowsFromNewAreRefused(Read read, String was, String now, String why) {
    create(read, ROWS);
    with(was).run();
    from.sql(MORE);

    assertThatThrownBy(with(now)::run).hasMessageContainingAll(why, "outfall reset");
    with(was).run();
    assertThat(with(was).verify().isSame()).isTrue();

    with(now).reset(true);
    to.sql("drop table t");
    with(now).run();
    assertThat(with(now).verify().isSame()).isTrue();
  }

  @Test
  void aReplayThatLacksTheMaskWritesNoClearValue() {
    create(Read.SQLITE_POLL, ROWS);
    to.sql("create table t (id int primary key, aB text, b text, gone int check (gone <> 0))");
    Path letters = folder.resolve("bad.ndjson");
    Function<String, Pipeline> full =
        state ->
            withoutCursor()
                .read(ReadMode.FULL)
                .write(WriteMode.UPSERT)
                .state(folder.resolve(state));
    full.apply("own").mask("b").deadLetter(letters.toString()).run();
    from.sql("update t set gone = 2");

    assertThat(full.apply("own").replay(letters).await().error().orElseThrow())
        .hasMessageContaining("--mask b");
    assertThat(full.apply("other").replay(letters).await().rowsRejected()).isEqualTo(1);
    assertThat(to.sql("select id from t")).isEqualTo("2");
    full.apply("own").mask("b").replay(letters).await();
    assertThat(to.sql("select gone, length(b) from t where id = 1")).isEqualTo("2|64");
  }

  @ParameterizedTest
  @EnumSource(names = {"SQLITE_POLL", "POSTGRESQL_CDC"})
  void aNewColumnMayGetAnyName(Read read) {
    create(read, ROWS);
    copy().run();
    from.sql("alter table t add n int; insert into t values (3, 'e', 'f', 0, 7)");

    with("rename:n=m").run();

    assertThat(to.sql("select id from t where m = 7")).isEqualTo("3");
  }

  @Test
  void aPollStopsAtATableThatWasEmptiedAndBothPiecesOfAdviceWork() {
    create(Read.SQLITE_POLL, ROWS);
    copy().run();
    to.sql("delete from t");

    assertThatThrownBy(copy()::run).hasMessageContainingAll("was emptied", "--write append");
    copy().table("t").reset(false);
    copy().run();
    assertThat(to.sql("select count(*) from t")).isEqualTo("2");

    to.sql("delete from t");
    from.sql(MORE);
    copy().write(WriteMode.APPEND).run();
    assertThat(to.sql("select id from t")).isEqualTo("3");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aKeyedReadOfFilesStopsThereToo(boolean hasNewFile) throws IOException {
    create(Read.SQLITE_POLL, ROWS);
    Path inbox = Files.createDirectory(folder.resolve("in"));
    Pipeline pipeline =
        Pipeline.from(inbox + "/*.csv").to(to.address()).into("t").read(ReadMode.INCREMENTAL);
    Files.writeString(inbox.resolve("1.csv"), "id,v\n1,a\n");
    pipeline.write(WriteMode.UPSERT).key("id").run();
    to.sql("delete from t");
    if (hasNewFile) {
      Files.writeString(inbox.resolve("2.csv"), "id,v\n2,b\n");
    }

    assertThatThrownBy(pipeline::run).hasMessageContainingAll("was emptied", "--table in");
    pipeline.table("in").reset(false);
    pipeline.run();
    assertThat(to.sql("select id from t order by id")).isEqualTo(hasNewFile ? "1\n2" : "1");

    to.sql("delete from t");
    assertThat(pipeline.write(WriteMode.APPEND).run().rowsRead()).isZero();
  }

  @Test
  void aFollowerOfFilesStopsBeforeItWritesToOne() throws IOException {
    create(Read.POSTGRESQL_POLL, ROWS);
    Path inbox = Files.createDirectory(folder.resolve("in"));
    Files.writeString(inbox.resolve("1.csv"), "id,v\n1,a\n");
    Pipeline pipeline =
        Pipeline.from(inbox + "/*.csv").to(to.address()).into("t").read(ReadMode.INCREMENTAL);
    Run run = follow(pipeline.write(WriteMode.UPSERT).key("id"));
    to.sql("delete from t");
    Path next = Files.writeString(folder.resolve("2.csv"), "id,v\n2,b\n");
    Files.move(next, inbox.resolve("2.csv"));

    assertThat(run.await().error().orElseThrow()).hasMessageContaining("was emptied");
    assertThat(to.sql("select count(*) from t")).isEqualTo("0");
  }

  @Test
  void aFollowerStopsBeforeItWritesToOne() {
    create(Read.POSTGRESQL_POLL, ROWS);
    Run run = follow(copy());
    to.sql("delete from t");
    from.sql(MORE);

    assertThat(run.await().error().orElseThrow()).hasMessageContaining("was emptied");
    assertThat(to.sql("select count(*) from t")).isEqualTo("0");
  }

  @Test
  void aTableThatThePipelineHasEmptiedGoesOn() {
    create(
        Read.SQLITE_POLL,
        "create table t (id int primary key, at int, gone int); insert into t values (1, 1, 0)");
    Pipeline pipeline = withoutCursor().cursor("at").deletedColumn("gone");
    pipeline.run();
    from.sql("update t set at = 2, gone = 1");
    pipeline.run();
    from.sql("insert into t values (2, 3, 0)");
    pipeline.run();
    from.sql("insert into t values (3, 4, 0)");
    pipeline.before("delete from t").run();

    assertThat(to.sql("select id from t")).isEqualTo("3");
  }

  @Test
  void soDoesOneThatARepairHasEmptied() {
    create(Read.SQLITE_POLL, ROWS);
    copy().run();
    from.sql("delete from t");
    copy().maxDeleted(100).repair();
    from.sql(MORE);

    copy().run();

    assertThat(to.sql("select id from t")).isEqualTo("3");
  }

  @ParameterizedTest
  @EnumSource(names = {"SQLITE_POLL", "POSTGRESQL_CDC"})
  void aRedisThatHasLostItsKeysIsNoticed(Read read) {
    create(read, ROWS + (read == Read.SQLITE_POLL ? "" : "; alter table t replica identity full"));
    try (RedisServer redis = new RedisServer()) {
      Pipeline pipeline = copy().to(redis.address(0)).state(folder.resolve("state"));
      pipeline.run();
      assertThat(pipeline.run().warnings()).isEmpty();
      redis.cli(0, "FLUSHDB");

      if (read == Read.SQLITE_POLL) {
        assertThatThrownBy(pipeline::run).hasMessageContaining("was emptied");
        pipeline.table("t").reset(false);
      }
      pipeline.run();
      assertThat(redis.cli(0, "KEYS", "*").lines()).containsExactlyInAnyOrder("t:1", "t:2");

      redis.cli(0, "ACL", "SETUSER", "default", "-dbsize");
      from.sql(MORE);
      assertThat(pipeline.run().rowsRead()).isEqualTo(1);
    }
  }

  private Pipeline with(String flags) {
    Pipeline pipeline = copy();
    for (String flag : flags.split(" ", -1)) {
      int colon = flag.indexOf(':');
      if (colon > 0) {
        pipeline.set(flag.substring(0, colon), flag.substring(colon + 1));
      }
    }
    return pipeline;
  }
}
