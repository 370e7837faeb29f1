package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Database;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.User;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Foreign keys that change rows, on servers that leave that out of their log. */
@ParameterizedClass
@ValueSource(strings = {"8.4", "mariadb"})
class CascadeTest {
  private static final String TABLES =
      """
      create table a (id int primary key, v int);
      create table b (id int primary key, a int, constraint ba foreign key (a) references a (id) on delete cascade on update cascade);
      create table c (id int primary key, b int, foreign key (b) references b (id) on delete set null);
      insert into a values (1, 1), (2, 2); insert into b values (1, 1), (2, 2); insert into c values (1, 1), (2, 2);""";

  @Parameter String version;
  private Database from;
  private Database to;

  @BeforeEach
  void threeTables() {
    MysqlServer server =
        version.equals("mariadb")
            ? MysqlServer.shared(Flavour.MARIADB)
            : MysqlServer.shared(version);
    from = server.newDatabase().as(User.REPLICATOR);
    to = server.newDatabase().as(User.WRITER);
    from.sql(TABLES);
  }

  @Test
  void whatTheyDoArrives() {
    capture().run();
    for (String change :
        List.of(
            "update a set id = 3 where id = 2",
            "delete from a where id = 1",
            "delete from a; alter table b drop foreign key ba")) {
      from.sql(change);
      capture().run();

      assertSame(
          "select * from a order by 1; select * from b order by 1; select * from c order by 1");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDatabaseAppliesDeletesInTheirPlaceWithoutAFreshCopy(boolean sqlite, @TempDir Path folder) {
    String file = folder.resolve("copy.db").toString();
    Supplier<Pipeline> pipeline = () -> sqlite ? capture().to("sqlite:" + file) : capture();
    pipeline.get().run();
    from.sql(
        "insert into b values (3, 1); insert into c values (3, 3); delete from a where id = 1; insert into a values (1, 5); insert into b values (4, 1)");

    assertThat(pipeline.get().run().warnings()).isEmpty();

    String rows = "select id from b order by 1; select coalesce(b, 0) from c order by id";
    assertThat(sqlite ? Programs.run("sqlite3", file, rows) : to.sql(rows))
        .isEqualTo("2\n4\n0\n2\n0");
  }

  @Test
  void settingNullLeavesTheTimeOfTheLastUpdate() {
    String stamped = "alter table c add at datetime default '2020-01-01' on update now()";
    from.sql(stamped);
    to.sql("create table c (id int primary key, b int);" + stamped);
    capture().run();
    from.sql("delete from b where id = 1");

    capture().run();

    assertSame("select * from c order by 1");
  }

  @Test
  void aColumnThatIsComputedFromTheKeyFollowsIt() {
    from.sql("alter table c add twice int as (b * 2) virtual");
    capture().run();
    from.sql("delete from b where id = 1");

    capture().run();

    assertSame("select * from c order by 1");
  }

  @Test
  void aKeyThatCameLaterDoesNotActOnEarlierDeletes() {
    from.sql("create table d (id int primary key, a int); insert into d values (1, 1)");
    capture().run();
    from.sql(
        "delete from a where id = 1; insert into a values (1, 1); alter table d add foreign key (a) references a (id) on delete cascade");

    capture().run();

    assertSame("select * from d");
  }

  @Test
  void itArrivesFromTablesThatAreNotCaptured() {
    capture().table("c").run();
    from.sql("delete from a where id = 1");

    capture().table("c").run();

    assertSame("select * from c order by 1");
  }

  @Test
  void aHistoryGoesOnUntilOneMayHaveActed() {
    capture().write(WriteMode.APPEND).run();
    from.sql("update a set v = 5; set foreign_key_checks = 0; delete from a where id = 2");
    assertThat(capture().write(WriteMode.APPEND).run().rowsRead()).isEqualTo(3);

    from.sql("delete from a");

    assertThatThrownBy(capture().write(WriteMode.APPEND)::run).hasMessageContaining("foreign key");
  }

  private Pipeline capture() {
    return Pipeline.from(from.address())
        .to(to.address())
        .read(ReadMode.CDC)
        .retryFor(Duration.ZERO);
  }

  private void assertSame(String sql) {
    assertThat(to.sql(sql)).isNotEmpty().isEqualTo(from.sql(sql));
  }
}
