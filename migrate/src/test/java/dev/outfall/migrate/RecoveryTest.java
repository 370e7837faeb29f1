package dev.outfall.migrate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.Waiting;
import dev.outfall.migrate.Store.Kind;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Migrations that are cut off, refused or followed. */
class RecoveryTest {
  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MARIADB", "SQLITE"})
  void aMigrationThatIsCutOffAtAnyPointGoesOn(Kind kind) {
    Store from = Kind.SQLITE.shop(folder);
    Store to = kind.create(folder);
    // First the rows commit, and the journal never hears of it.
    Migration.Observer afterRows =
        new Migration.Observer() {
          @Override
          public Report watch(Supplier<Run> start, boolean follows) {
            start.get().await();
            throw new IllegalStateException("killed");
          }
        };
    for (Migration.Observer killer :
        List.of(
            killedAt("Creating"),
            killedAt("Copying"),
            afterRows,
            killedAt("Building"),
            killedAt("Comparing"))) {
      assertThatThrownBy(() -> new Migration(from.to(to), killer).run(false)).hasMessage("killed");
    }
    if (kind == Kind.MARIADB) {
      // Its DDL commits apart from the journal.
      to.sql("delete from _outfall_migration where place > 0");
    }
    Store.migrate(from.to(to));
    assertThat(Store.migration(from.to(to)).run(false).error().orElseThrow())
        .hasMessageContaining("already finished");
    ApplicationTest.assertRuns(to, 4);
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MYSQL"})
  void aBrokenConstraintIsNamedWithItsRowAndTheAdviceWorks(Kind kind) {
    Store from = Kind.SQLITE.shop(folder);
    Store to = kind.create(folder);
    from.sql(
        "pragma foreign_keys = off; pragma ignore_check_constraints = on; insert into orders (id, customer_id, quantity, cents) values (7, 1, 0, 1), (8, 55, 1, 1)");
    assertThat(Store.migration(from.to(to)).run(false).error().orElseThrow())
        .hasMessageContaining("check sane of orders is broken by the row with id=7");
    from.sql("delete from orders where id = 7");
    assertThat(Store.migration(from.to(to)).run(false).error().orElseThrow())
        .hasMessageContaining(
            "foreign key of orders is broken by the row with id=8, customer_id=55");
    from.sql("delete from orders where id = 8");
    Store.migrate(from.to(to));
    ApplicationTest.assertRuns(to, 4);
  }

  @Test
  void aDestinationThatHoldsATableIsLeftAsItIs() {
    Store to = Kind.POSTGRESQL.create(folder);
    to.sql("create table orders (id int)");
    assertThat(Store.migration(Kind.SQLITE.shop(folder).to(to)).run(false).error().orElseThrow())
        .hasMessageContaining("already holds the table");
    assertThat(to.sql("select tablename from pg_tables where schemaname = 'public'"))
        .isEqualTo("orders");
  }

  @ParameterizedTest
  @EnumSource(names = {"POSTGRESQL", "MARIADB", "SQLITE"})
  void aMigrationUnderOtherNamesDropsNoRowsOfAnEarlierOne(Kind kind) {
    Store from = Kind.SQLITE.create(folder);
    Store to = kind.create(folder);
    from.sql("create table t (id int); insert into t values (1)");
    assertThatThrownBy(() -> new Migration(from.to(to), killedAt("Comparing")).run(false))
        .hasMessage("killed");
    assertThat(Store.migration(from.to(to).into("u")).run(false).error().orElseThrow())
        .hasMessageContaining("in another way");
    Store.migrate(from.to(to));
    Store.migrate(from.to(to).into("u"));
    assertThat(to.sql("select * from t; select * from u")).isEqualTo("1\n1");
  }

  @Test
  void anEmptyTableOfTheUsersIsNotAdoptedOnASecondTry() {
    Store from = Kind.SQLITE.create(folder);
    Store to = Kind.MARIADB.create(folder);
    from.sql("create table t (id int)");
    to.sql("create table u (id bigint)");
    assertThatThrownBy(() -> new Migration(from.to(to), killedAt("Copying")).run(false))
        .hasMessage("killed");
    assertThat(Store.migration(from.to(to).into("u")).run(false).error().orElseThrow())
        .hasMessageContaining("already holds the table");
  }

  @Test
  void aFollowerLeavesTheCheckpointOfAnotherPipeline() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql("create table x (id int primary key); create table y (id int primary key)");
    Supplier<Pipeline> pipeline = () -> Pipeline.from(from.follower()).to(to.writer());
    pipeline.get().table("x").read(ReadMode.CDC).run();
    assertThat(
            new Migration(pipeline.get().table("y").follow(), killedAt("Following"))
                .run(false)
                .error()
                .orElseThrow())
        .hasMessageContaining("--name");
    assertThat(pipeline.get().table("x").read(ReadMode.CDC).reset(true)).hasSize(1);
  }

  @Test
  void aCutoverThatIsRunAgainSeesWhatWasWrittenSince() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql("create table t (id serial primary key); insert into t default values");
    Supplier<Pipeline> pipeline = () -> Pipeline.from(from.follower()).to(to.writer());
    assertThatThrownBy(
            () -> new Migration(pipeline.get().follow(), killedAt("Following")).run(false))
        .hasMessage("killed");
    assertThatThrownBy(() -> new Migration(pipeline.get(), killedAt("Freeing")).cutover())
        .hasMessage("killed");
    from.sql("insert into t default values");
    assertThat(Store.migration(pipeline.get()).cutover().ready()).isTrue();
    assertThat(Store.migration(pipeline.get()).cutover().ready()).isTrue();
    assertThat(to.sql("insert into t default values; table t")).isEqualTo("1\n2\n3");
    assertThat(Store.migration(pipeline.get()).cutover().error().orElseThrow())
        .hasMessageContaining("written since");
  }

  @Test
  void aSequenceIsNotBehindARowThatCameAfterThePlan() {
    Store from = Kind.POSTGRESQL.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql("create table t (id serial primary key)");
    Migration.Observer lateWriter =
        new Migration.Observer() {
          @Override
          public void step(String sentence) {
            if (sentence.startsWith("Copying")) {
              from.sql("insert into t default values");
            }
          }
        };
    assertThat(new Migration(from.to(to), lateWriter).run(false).ready()).isTrue();
    assertThat(to.sql("insert into t default values returning id")).isEqualTo("2");
  }

  @Test
  void aSourceWithoutALogIsRefusedBeforeAnyTableIsMade() {
    Store to = Kind.SQLITE.create(folder);
    assertThat(
            Store.migration(Kind.SQLITE.shop(folder).to(to).follow())
                .run(false)
                .error()
                .orElseThrow())
        .hasMessageContaining("without --follow");
    assertThat(to.sql("select name from sqlite_schema")).isEmpty();
  }

  @Test
  void afterALoadThatFailedOtherSettingsStartAfresh() {
    Store from = Kind.MARIADB.create(folder);
    Store to = Kind.POSTGRESQL.create(folder);
    from.sql(
        "set sql_mode = ''; create table t (e enum('a'), d date not null default '0000-00-00'); insert into t (e) values ('a')");
    assertThat(Store.migration(from.to(to)).run(false).error().orElseThrow())
        .hasMessageContaining("zero-dates=null");
    assertThat(Store.left(Store.migrate(from.to(to).sourceOption("zero-dates", "null"))))
        .containsExactly("default of t.d");
    assertThat(to.sql("select count(*) from t where d is null")).isEqualTo("1");
  }

  @Test
  void aPlanWritesNothingAndSchemaOnlyNoRows() {
    Store from = Kind.POSTGRESQL.shop(folder);
    Store to = Kind.SQLITE.create(folder);
    assertThat(Store.migration(from.to(to)).plan().steps())
        .anyMatch(step -> step.sql().startsWith("CREATE UNIQUE INDEX"));
    assertThat(folder).isEmptyDirectory();
    assertThat(Store.migration(from.to(to)).run(true).ready()).isTrue();
    assertThat(to.sql("select count(*) from orders")).isEqualTo("0");
    assertThatThrownBy(() -> Store.migration(from.to(to).where("id > 1")))
        .hasMessageContaining("whole tables");
  }

  @ParameterizedTest
  @CsvSource({
    "POSTGRESQL, POSTGRESQL, true",
    "MARIADB, POSTGRESQL, true",
    "POSTGRESQL, MYSQL, false",
    "MYSQL, SQLITE, true"
  })
  void aCutoverWaitsForTheApplicationToStop(Kind fromKind, Kind toKind, boolean stillFollows)
      throws Exception {
    Store from = fromKind.shop(folder);
    Store to = toKind.create(folder);
    Supplier<Pipeline> pipeline = () -> Pipeline.from(from.follower()).to(to.writer());
    assertThat(Store.migration(pipeline.get()).cutover().error().orElseThrow())
        .hasMessageContaining("--follow first");
    AtomicBoolean live = new AtomicBoolean(true);
    FutureTask<Integer> application =
        inThread(
            () -> {
              int added = 0;
              // Two customers swap their addresses, and a parent goes with its children.
              for (; live.get(); added++) {
                from.sql(
                    """
            begin; insert into customers (email) values ('%1$s@load'); insert into orders (customer_id, cents) select id, 5 from customers where email = '%1$s@load';
            update customers set email = 'swap@x' where email = 'a@x'; update customers set email = 'a@x' where email = 'b@x'; update customers set email = 'b@x' where email = 'swap@x';
            commit; delete from customers where email = '%2$s@load'"""
                        .formatted(added, added % 2 == 0 ? added - 2 : -1));
                LockSupport.parkNanos(50_000_000);
              }
              return added;
            });
    AtomicReference<Run> following = new AtomicReference<>();
    FutureTask<MigrationReport> follower =
        inThread(
            () ->
                new Migration(
                        pipeline.get().follow(),
                        new Migration.Observer() {
                          @Override
                          public Report watch(Supplier<Run> start, boolean follows) {
                            Run run = start.get();
                            following.set(follows ? run : null);
                            return run.await();
                          }
                        })
                    .run(false));
    int added;
    try {
      Waiting.until(() -> following.get() != null || follower.isDone());
      if (!stillFollows) {
        following.get().stop();
        assertThat(follower.get().ready()).isFalse();
      }
      assertThat(Store.migration(pipeline.get()).cutover().error().orElseThrow())
          .hasMessageContaining("still being written");
    } finally {
      live.set(false);
      added = application.get();
    }
    assertThatThrownBy(() -> new Migration(pipeline.get(), killedAt("Freeing")).cutover())
        .hasMessage("killed");
    MigrationReport report = Store.migration(pipeline.get()).cutover();

    assertThat(report.error()).isEmpty();
    assertThat(report.ready()).isTrue();
    assertThat(follower.get().error()).isEmpty();
    assertThat(follower.get().ready()).isEqualTo(stillFollows);
    String rows =
        "select id, email from customers order by id; select id, customer_id from orders order by id";
    assertThat(to.sql(rows)).isEqualTo(from.sql(rows));
    if (fromKind == Kind.POSTGRESQL) {
      assertThat(
              from.sql(
                  "select count(*) from pg_replication_slots where database = current_database()"))
          .isEqualTo("0");
    }
    ApplicationTest.assertRuns(to, 4 + added);
  }

  private static <T> FutureTask<T> inThread(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  private static Migration.Observer killedAt(String word) {
    return new Migration.Observer() {
      @Override
      public void step(String sentence) {
        if (sentence.startsWith(word)) {
          throw new IllegalStateException("killed");
        }
      }
    };
  }
}
