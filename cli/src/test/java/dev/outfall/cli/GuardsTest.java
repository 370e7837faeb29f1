package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Run;
import dev.outfall.engine.Verification;
import dev.outfall.fixtures.DuckDb;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** No change at the source lets out what a mask, an exclusion or a condition hides. */
class GuardsTest extends SourcesCase {
  private static final String SECRET = "hush";
  private static final String TABLES =
      """
      create table users (id int primary key, email varchar(20), pw varchar(20), tenant int);
      create table staff (id int primary key, email varchar(20), pw varchar(20));
      insert into users values (1, 'hush1', 'hush2', 1)""";

  @ParameterizedTest
  @EnumSource
  void aMaskedColumnThatIsRenamedStopsTheRunUntilItsNewNameIsMasked(Read read) throws IOException {
    create(read, TABLES);
    copy().mask("email").exclude("pw").run();
    from.sql(
        """
        insert into users values (2, 'hush3', 'hush4', 1);
        alter table users rename column email to mail;
        insert into users values (3, 'hush5', 'hush6', 1)""");

    assertThatThrownBy(copy().mask("email").exclude("pw")::run)
        .hasMessageContaining("the masked column \"email\" is gone");
    copy().mask("email", "users.mail").exclude("pw").run();

    assertThat(to.sql("select length(mail) from users where id = 3")).isEqualTo("64");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "MARIADB_CDC"})
  void aHistoryStopsAtARenameAndHidesTheOldNameInItsBacklog(Read read) throws IOException {
    create(read, TABLES);
    Supplier<Pipeline> history = () -> copy().table("users").write(WriteMode.APPEND).exclude("pw");
    Run run = follow(history.get().mask("email").flushInterval(Duration.ofHours(1)));

    from.sql(
        "alter table users rename column email to mail; insert into users values (2, 'hush3', 'hush4', 1)");
    assertThat(run.await().error().orElseThrow()).hasMessageContaining("\"email\"");
    history.get().mask("mail").run();
    from.sql(
        """
        insert into users values (3, 'hush5', 'hush6', 1);
        alter table users rename column mail to contact;
        insert into users values (4, 'hush7', 'hush8', 1)""");
    history.get().mask("contact").run();

    assertThat(to.sql("select id, length(contact) from users order by 1"))
        .isEqualTo("1|64\n2|64\n3|64\n4|64");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "exclude | pw | rename column pw to word | the excluded column",
        "exclude | pw | rename column pw to old; alter table users add pw text | has taken the place",
        "exclude | pw | drop column email; alter table users rename column pw to email | is gone",
        "exclude | pw | rename column pw to x; alter table users rename column email to pw; alter table users rename column x to email | has taken the place",
        "where | pw = 'none' | rename column pw to word | every row would pass"
      },
      quoteCharacter = '"')
  void otherWaysToLoseAGuardStopTheRunToo(String flag, String value, String change, String refusal)
      throws IOException {
    create(
        Read.POSTGRESQL_CDC,
        TABLES
            + "; update users set email = ''; alter table users replica identity full; alter table staff replica identity full");
    copy().set(flag, value).run();

    from.sql("alter table users " + change + "; update users set tenant = 2");

    assertThatThrownBy(copy().set(flag, value)::run).hasMessageContaining(refusal);
    assertThat(stored()).doesNotContain(SECRET);
  }

  @Test
  void aColumnThatIsAddedOrDroppedOnPurposeLetsTheRunGoOn() {
    create(Read.MARIADB_CDC, TABLES);
    copy().exclude("pw").run();

    from.sql("alter table users add a int after id, add b int after email");
    assertThatThrownBy(copy().exclude("pw")::run).hasMessageContaining("--rename users.b=b");
    copy().exclude("pw").rename("users.b", "b").run();
    from.sql("alter table users drop pw; update users set b = 7");
    assertThatThrownBy(copy().exclude("pw")::run).hasMessageContaining("TABLE.pw");
    copy().exclude("staff.pw").run();

    assertThat(to.sql("select b from users")).isEqualTo("7");
  }

  @ParameterizedTest
  @EnumSource
  void aNewTableWithGuardedColumnsIsHeldBackUntilItIsNamed(Read read) throws IOException {
    create(read, TABLES);
    Supplier<Pipeline> guarded = () -> copy().mask("users.email").exclude("users.pw");
    Run run = follow(guarded.get());

    from.sql(
        """
        create table users_2020 (id int primary key, email varchar(20));
        create table _users_gho (id int primary key, other varchar(20));
        insert into users_2020 values (1, 'hush3'); insert into _users_gho values (1, 'hush4');
        create table orders (id int primary key, tenant int); insert into orders values (1, 1)""");
    awaitWhile(run, () -> guarded.get().status().tables().size() == 3);
    run.stop();

    assertThat(run.await().error()).isEmpty();
    assertThat(guarded.get().status().heldBack())
        .isEqualTo(Map.of("users_2020", "its column \"email\" is hidden in users"));
    assertThat(stored()).doesNotContain(SECRET);
    Verification proof = guarded.get().verify();
    assertThat(proof.notCompared()).contains("the table users_2020, which is held back");
    assertThat(proof.toString()).doesNotContain(SECRET);
    guarded.get().table("staff").reset(false);
    guarded.get().table("*").table("users_2020").run();
    assertThat(to.sql("select email from users_2020")).isEqualTo("hush3");
    assertThat(guarded.get().status().heldBack()).isEmpty();
  }

  @Test
  void soIsACopyFromBeforeARename() throws IOException {
    create(
        Read.SQLITE_POLL,
        "create table users (id int primary key, email text, name text); insert into users values (1, 'hush1', 'a')");
    copy().mask("email").run();
    from.sql("create table bak as select * from users; alter table users rename email to mail");

    copy().mask("mail").run();

    assertThat(copy().mask("mail").status().heldBack()).containsOnlyKeys("bak");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @Test
  void verifyShowsNoValueThatHasSlippedFromUnderItsMask() {
    create(
        Read.SQLITE_POLL,
        "create table users (id int primary key, email text, name text); insert into users values (1, 'hush1', 'a')");
    copy().mask("email").run();
    from.sql("alter table users rename email to old; alter table users add email text");

    assertThatThrownBy(copy().mask("email")::verify).hasMessageContaining("--mask users.old");
    assertThat(copy().mask("email").mask("users.old").run().error()).isEmpty();
  }

  @Test
  void soIsOneWithItsRowTypeOrWithoutItsCondition() throws IOException {
    create(Read.POSTGRESQL_CDC, TABLES + "; alter table users replica identity full");
    Supplier<Pipeline> guarded = () -> copy().where("users.tenant = 2");
    guarded.get().run();

    from.sql(
        """
        create table log (id int primary key, old users); insert into log select id, users from users;
        create table detached (like users including all); insert into detached table users""");
    guarded.get().run();

    assertThat(guarded.get().status().heldBack()).containsOnlyKeys("log", "detached");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_POLL", "MARIADB_POLL", "SQLITE_POLL"})
  void theValueOfAHiddenCursorIsInNoCheckpoint(Read read) throws IOException {
    create(read, TABLES);
    Supplier<Pipeline> byEmail =
        () ->
            withoutCursor()
                .table("users")
                .cursor("email")
                .mask("email")
                .exclude("pw")
                .write(WriteMode.APPEND);

    byEmail.get().run();
    from.sql("insert into users values (2, 'hush3', 'hush4', 1)");

    assertThat(byEmail.get().status().tables())
        .singleElement()
        .satisfies(
            table -> {
              assertThat(table.position()).doesNotContain(SECRET);
              assertThat(table.rowsBehind()).hasValue(1);
            });
    assertThat(byEmail.get().run().rowsWritten()).isOne();
    assertThat(stored()).doesNotContain(SECRET);
    assertThatThrownBy(byEmail.get().maskKey("other")::run)
        .hasMessageContaining("another OUTFALL_MASK_KEY");
  }

  @Test
  void aCheckpointOfTheFirstVersionKnowsItsMasks() throws IOException {
    create(Read.POSTGRESQL_CDC, TABLES);
    copy().mask("email").exclude("pw").run();
    // The second version only adds to the end of the first.
    rewriteCheckpoint(
        copy(),
        all -> all.replaceAll((table, position) -> new VersionedBytes(1, position.bytes())));

    from.sql(
        "alter table users rename email to mail; insert into users values (2, 'hush3', 'hush4', 1)");
    assertThatThrownBy(copy().mask("email").exclude("pw")::run).hasMessageContaining("is gone");
    from.sql("alter table users rename mail to email; delete from users where id = 2");

    assertThatThrownBy(copy().mask("email").exclude("pw")::run).hasMessageContaining("is gone");
    copy().table("users").reset(false);
    copy().mask("email").exclude("pw").run();
    assertThat(to.sql("select id, length(email) from users")).isEqualTo("1|64");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @Test
  void anExcludedCursorNeedsTheKey() throws IOException {
    create(Read.SQLITE_POLL, TABLES);
    Supplier<Pipeline> byPassword =
        () -> withoutCursor().table("users").cursor("pw").exclude("pw", "email");

    assertThatThrownBy(byPassword.get().maskKey("")::run)
        .hasMessageContaining("Set OUTFALL_MASK_KEY");
    byPassword.get().run();

    assertThat(to.sql("select * from users")).isEqualTo("1|1");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @Test
  void soDoesOneThatIsNotSelected() throws IOException {
    create(Read.SQLITE_POLL, TABLES);
    Supplier<Pipeline> byPassword = () -> withoutCursor().table("users").cursor("pw").select("id");

    assertThatThrownBy(byPassword.get().maskKey("")::run)
        .hasMessageContaining("Set OUTFALL_MASK_KEY");
    byPassword.get().run();
    from.sql("insert into users values (2, 'hush3', 'hush4', 1)");

    assertThat(byPassword.get().run().rowsWritten()).isOne();
    assertThat(stored()).doesNotContain(SECRET);
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIADB_CDC", "SQLITE_POLL"})
  void aCopyThatTurnsUpLongAfterARenameIsHeldBack(Read read) throws IOException {
    create(
        read,
        "create table users (id int primary key, email text); insert into users values (1, 'hush1')");
    copy().mask("email").run();
    from.sql(
        "alter table users rename column email to mail; insert into users values (2, 'hush2')");
    copy().mask("mail").run();
    from.sql(
        "create table restored (id int primary key, email text); insert into restored values (1, 'hush1')");

    copy().mask("mail").run();

    assertThat(copy().mask("mail").status().heldBack()).containsOnlyKeys("restored");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @Test
  void theFirstPollAfterAnUpgradeHoldsBackToo() throws IOException {
    create(Read.SQLITE_POLL, TABLES);
    Supplier<Pipeline> guarded = () -> copy().mask("users.email", "users.pw");
    guarded.get().run();
    rewriteCheckpoint(
        copy(),
        all -> all.keySet().removeIf(name -> name.name().matches("_outfall_(admitted|hidden)")));
    from.sql("create table bak as select * from users");

    guarded.get().run();

    assertThat(guarded.get().status().heldBack()).containsOnlyKeys("bak");
    assertThat(stored()).doesNotContain(SECRET);
  }

  @Test
  void aColumnInAnotherCaseIsNeitherShownNorDroppedUnasked() {
    create(
        Read.POSTGRESQL_CDC,
        """
        create table t (id int primary key, pw text, "Pw" text);
        insert into t values (1, 'hush1', 'open')""");
    Supplier<Pipeline> full = () -> Pipeline.from(from.address()).to(to.address()).exclude("pw");

    assertThatThrownBy(full.get()::run).hasMessageContaining("only in case");
    full.get().rename("Pw", "other").run();

    assertThat(to.sql("select * from t")).isEqualTo("1|open");
  }

  @Test
  void aFullReadNoticesARenameByTheTableThatItReplaces() {
    create(Read.SQLITE_POLL, TABLES);
    Supplier<Pipeline> full =
        () ->
            Pipeline.from(from.address())
                .to(folder + "/lake/")
                .write(WriteMode.REPLACE)
                .maskKey("key")
                .mask("email", "pw");
    full.get().run();
    from.sql("alter table users rename email to mail");

    assertThatThrownBy(full.get()::run).hasMessageContaining("\"email\" is gone");
    full.get().mask("mail").run();

    assertThat(DuckDb.sql("select length(mail) from '" + folder + "/lake/users/*.parquet'"))
        .isEqualTo("64");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL_CDC", "MARIADB_CDC"})
  void aHistoryShowsNoKeyOfARowThatStaysOutsideItsCondition(Read read) {
    create(
        read,
        "create table t (id int primary key, tenant int, n int); insert into t values (1, 1, 0), (2, 2, 0), (3, 2, 0), (4, 1, 0)");
    Supplier<Pipeline> history = () -> copy().write(WriteMode.APPEND).where("tenant = 1");
    if (read == Read.POSTGRESQL_CDC) {
      assertThatThrownBy(history.get()::run).hasMessageContaining("REPLICA IDENTITY FULL");
      from.sql("alter table t replica identity full");
    }
    history.get().run();
    from.sql(
        """
        update t set n = 1 where id < 3; update t set tenant = 3 where id = 2; delete from t where id = 2;
        update t set tenant = 1 where id = 3; update t set tenant = 2 where id = 4""");

    history.get().run();

    assertThat(to.sql("select _op, id from t where _op <> 'snapshot' order by _position"))
        .isEqualTo("update|1\ninsert|3\ndelete|4");
  }
}
