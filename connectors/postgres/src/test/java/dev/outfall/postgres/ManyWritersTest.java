package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.fixtures.PostgresServer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What the conformance kit cannot see of a cluster's writers. */
class ManyWritersTest extends WithDatabases {
  private static final WritePolicy APPEND = WritePolicy.of(WriteMode.APPEND, List.of());
  private static final Resource T =
      Resource.of(
          "t",
          ColumnType.INT32.field("id", false),
          ColumnType.INT32.field("p", true),
          ColumnType.TEXT.field("v", true));
  private static final String TABLES =
      """
      create table parent (id int primary key); insert into parent values (1);
      create table t (id int primary key, p int references parent, v varchar(3) not null check (v <> '?'));
      insert into t values (0, 1, 'old');""";
  private static final List<Object> GOOD = List.of(1, 1, "a");
  private static final Map<String, List<Object>> BAD =
      Map.of(
          "needs a value",
          Arrays.asList(2, 1, null),
          "t_v_check",
          List.of(3, 1, "?"),
          "character varying(3)",
          List.of(4, 1, "abc "),
          "points at no row",
          List.of(5, 9, "a"),
          "a stored row has the same (id)",
          List.of(0, 1, "a"),
          "an earlier row has the same (id)",
          List.of(1, 1, "b"));

  private static Steps writer(String address) {
    return new Steps(address, new ManualContext(SinkContext.Role.WRITER));
  }

  private static void commit(String address, List<VersionedBytes> prepared) {
    try (Steps committer = new Steps(address, new ManualContext(SinkContext.Role.COMMITTER))) {
      committer.commit(prepared);
    }
  }

  @Test
  void aCommitWithTwoSpellingsOfAKeyGoesOnOnceTheLoserIsDeleted() {
    to.sql("create extension citext; create table t (k citext primary key)");
    Resource table = Resource.of("t", ColumnType.TEXT.field("k", false)).withKey(List.of("k"));
    List<VersionedBytes> prepared = new ArrayList<>();
    for (String key : List.of("ab", "AB")) {
      ManualContext context = new ManualContext(SinkContext.Role.WRITER).numbered(prepared.size());
      try (Steps writer = new Steps(to.url(), context)) {
        writer.write(table, WritePolicy.of(WriteMode.UPSERT, table.key()), List.of(List.of(key)));
        prepared.addAll(writer.prepare());
      }
    }
    String loser = to.sql("select relname from pg_class where relname ~ '^_outfall_part.*_1$'");

    assertThatThrownBy(() -> commit(to.url(), prepared))
        .hasMessageContainingAll("(AB) and (ab) are one key", loser);
    to.sql("delete from " + loser + " where k = 'AB'");
    commit(to.url(), prepared);

    assertThat(to.sql("table t")).isEqualTo("ab");
  }

  @Test
  void preparedRowsOfAMissingSchemaOutliveACrashOfTheServer() {
    try (PostgresServer server =
        PostgresServer.start("synchronous_commit = off", "wal_writer_delay = 10s", "fsync = off")) {
      PostgresServer.Database database = server.newDatabase();
      List<VersionedBytes> prepared;
      try (Steps writer = writer(database.url())) {
        writer.write(T.withName(TableName.of("a\"b", "../t'")), APPEND, List.of(GOOD));
        prepared = writer.prepare();
      }
      server.restart();
      commit(database.url(), prepared);
      assertThat(
              database.sql(
                  "table \"a\"\"b\".\"../t'\"; select relname from pg_class where relname ~ '^_outfall_part'"))
          .isEqualTo("1|1|a");
    }
  }

  @Test
  void aRowThatTheCommitWouldRefuseFailsItsWriter() {
    to.sql(TABLES);
    BAD.forEach(
        (words, row) -> {
          try (Steps writer = writer(to.url())) {
            assertThatThrownBy(
                    () -> {
                      writer.write(T, APPEND, List.of(GOOD, row));
                      writer.prepare();
                    })
                .hasMessageContaining(words)
                .extracting("code")
                .isEqualTo(ErrorCode.BAD_ROW);
          }
        });
  }

  @Test
  void aWriterRejectsItsBadRowsAndTheRestCommits() {
    to.sql(
        TABLES
            + """
        create function no() returns trigger language plpgsql as $$ begin raise 'not six'; end $$;
        create trigger no after insert on t for each row when (new.id = 6) execute function no();
        create publication everything for all tables""");
    List<List<Object>> bad = new ArrayList<>(BAD.values());
    bad.add(List.of(6, 1, "a"));
    try (Steps writer =
        new Steps(to.url(), new ManualContext(SinkContext.Role.WRITER).tolerant())) {
      writer.write(T, APPEND, Stream.concat(Stream.of(GOOD), bad.stream()).toList());
      List<VersionedBytes> prepared = writer.prepare();
      assertThat(writer.context.rejectedRows)
          .map(row -> row.subList(1, 4))
          .containsExactlyInAnyOrderElementsOf(bad);
      assertThat(to.sql("select count(*) from t")).isEqualTo("1");
      commit(to.url(), prepared);
    }
    assertThat(to.sql("table t order by 1")).isEqualTo("0|1|old\n1|1|a");
  }

  @Test
  void aWriterRefusesAColumnThatItCannotFillAndAUserWhoCannotStage() {
    String user = newUser();
    to.sql("create table t (id int, p int, v text, more int not null); grant all on t to " + user);
    Map.of(to.url(), "lacks column \"more\"", as(user, to), "no table in which to stage")
        .forEach(
            (address, words) -> {
              try (Steps writer = writer(address)) {
                assertThatThrownBy(() -> writer.sink.ensureSchema(T, APPEND))
                    .hasMessageContaining(words);
              }
            });
  }

  @Test
  void tablesThatAreLetGoAndComeBackCommitOnce() {
    for (SinkContext.Role role : List.of(SinkContext.Role.WRITER, SinkContext.Role.BOTH)) {
      try (Steps run = new Steps(to.url(), new ManualContext(role))) {
        for (WriteMode mode : List.of(WriteMode.REPLACE, WriteMode.APPEND)) {
          // More than one of a writer's transactions holds.
          for (int i = 0; i < 10; i++) {
            Resource table = T.withName(TableName.of((i % 2 == 0 ? "t" : "T") + i / 2));
            run.write(
                table, WritePolicy.of(mode, List.of()), List.of(List.of(i, 1, role + " " + mode)));
            run.sink.letGo(table.name());
          }
        }
        if (role == SinkContext.Role.WRITER) {
          commit(to.url(), run.prepare());
          run.sink.forget("manual", Progress.ALL_TABLES);
        } else {
          run.commit(run.prepare());
        }
      }
      assertThat(to.sql("select id, v from t0 union all select id, v from \"T4\" order by 1, 2"))
          .isEqualTo(
              "0|%1$s append\n0|%1$s replace\n9|%1$s append\n9|%1$s replace".formatted(role));
    }
  }

  @Test
  void aNameThatCannotBeATableIsABadRow() {
    try (Steps run = new Steps(to.url(), new ManualContext(SinkContext.Role.BOTH))) {
      for (TableName name :
          List.of(
              TableName.of(""),
              TableName.of("a\0"),
              TableName.of("é".repeat(32)),
              TableName.of("_outfall_checkpoints"),
              TableName.of("pg_catalog", "pg_class"))) {
        assertThatThrownBy(() -> run.sink.lookUp(name))
            .extracting("code")
            .isEqualTo(ErrorCode.BAD_ROW);
      }
    }
  }
}
