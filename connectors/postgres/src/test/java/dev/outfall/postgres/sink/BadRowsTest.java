package dev.outfall.postgres.sink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Report;
import dev.outfall.engine.Rows;
import dev.outfall.postgres.WithCapture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Bad rows become dead letters, each once, and the others arrive. */
class BadRowsTest extends WithCapture {
  private static final Field V = ColumnType.TEXT.field("v", true);
  private static final String PICKY =
      """
      create function picky() returns trigger language plpgsql as $$ begin
        if new.v = 'raise' then raise 'picky' using errcode = 'U0001'; end if;
        return case when new.v is distinct from 'skip' then new end; end $$;
      create trigger picky before insert or update on t for each row execute function picky();""";

  @TempDir Path folder;

  /** Returns each dead letter's table and id. */
  private List<String> rejected(Pipeline pipeline) throws IOException {
    Path letters = Files.createTempDirectory(folder, "run").resolve("dead.ndjson");
    Report report = pipeline.deadLetter(letters.toString()).run();
    List<String> found =
        from.sql(
                "select (l ->> 'table') || (l -> 'row' ->> 'id') from jsonb_array_elements($j$[%s]$j$) l order by 1"
                    .formatted(
                        String.join(",", Files.readAllLines(letters)).replace("\\u0000", "")))
            .lines()
            .toList();
    assertThat(report.rowsRejected()).isEqualTo(found.size());
    return found;
  }

  @Test
  void aCopyStraightIntoTheTableGoesOnPastEachKind() throws IOException {
    to.sql("create table t (id int primary key, v varchar(3) not null unique check (v <> 'no'))");
    assertThat(rejected(load(V, "a", "x\0", "long", null, "no", "a", "b")))
        .containsExactly("t2", "t3", "t4", "t5", "t6");
    assertThat(to.sql("table t order by 1")).isEqualTo("1|a\n7|b");
  }

  @Test
  void aValueThatCannotBeEncodedTakesBackWhatItsCopyHasSent() throws IOException {
    to.sql("create table t (id int, v date check (v > '1970-01-01'))");
    Object[] days = new Object[16_000];
    Arrays.fill(days, LocalDate.of(2024, 1, 1));
    days[15_000] = LocalDate.ofEpochDay(Integer.MIN_VALUE + 2);
    Field day = ColumnType.DATE.field("v", true);
    assertThat(refused(load(day, days))).hasMessageContaining("beyond PostgreSQL's range");

    // By then the server has refused the same COPY for another row.
    days[5] = LocalDate.EPOCH;
    assertThat(rejected(load(day, days))).containsExactly("t15001", "t6");
    assertThat(to.sql("select count(*), count(distinct id) from t")).isEqualTo("15998|15998");
  }

  @ParameterizedTest
  @EnumSource(
      value = WriteMode.class,
      names = {"APPEND", "REPLACE", "UPSERT"})
  void stagedRowsThatATriggerOrAConstraintRefusesAreFound(WriteMode mode) throws IOException {
    to.sql(
        "create table t (id int primary key, v varchar(5) not null unique check (v <> 'no')); insert into t values (0, 'old');"
            + PICKY);
    assertThat(
            rejected(load(V, "a", "raise", "too long", null, "no", "a", "skip", "b").write(mode)))
        .containsExactly("t2", "t3", "t4", "t5", "t6", "t7");
    assertThat(to.sql("table t order by 1"))
        .isEqualTo((mode == WriteMode.REPLACE ? "" : "0|old\n") + "1|a\n8|b");
  }

  @Test
  void manyScatteredBadRowsAreEachFoundOnce() throws IOException {
    to.sql("create table t (id int primary key, v text);" + PICKY);
    Random random = new Random(8);
    Object[] values =
        Stream.generate(() -> random.nextInt(100) == 0 ? "raise" : "fine").limit(10_000).toArray();
    assertThat(rejected(load(V, values).batchRows(999)))
        .containsExactlyInAnyOrderElementsOf(
            IntStream.range(0, values.length)
                .filter(i -> values[i].equals("raise"))
                .mapToObj(i -> "t" + (i + 1))
                .toList());
    assertThat(to.sql("select count(*) from t"))
        .isEqualTo("" + Stream.of(values).filter("fine"::equals).count());
  }

  @Test
  void aRejectedParentTakesItsChildrenAlongAndAForwardReferenceIsNoFault() throws IOException {
    from.sql(
        """
        create table a (id int, b int); create table b (id int, boss int, v text);
        insert into b values (1, 4, 'x'), (2, null, 'no'), (3, 2, 'x'), (4, 1, 'x');
        insert into a values (1, 1), (2, 3), (3, 9), (4, null)""");
    to.sql(
        "create table b (id int primary key, boss int references b, v text check (v <> 'no')); create table a (id int, b int references b deferrable initially deferred)");
    assertThat(rejected(copy())).containsExactly("a2", "a3", "b2", "b3");
    assertThat(to.sql("select id from a order by 1; select id from b order by 1"))
        .isEqualTo("1\n4\n1\n4");
  }

  @Test
  void aNewTableKeepsTheFirstRowOfEachKey() throws IOException {
    Resource table =
        Resource.of("t", ColumnType.INT32.field("id", false), V).withKey(List.of("id"));
    assertThat(
            rejected(
                load(Rows.of(table, List.of(List.of(1, "a"), List.of(2, "b"), List.of(1, "c"))))
                    .parallelism(1)))
        .containsExactly("t1");
    assertThat(to.sql("table t order by 1")).isEqualTo("1|a\n2|b");
  }

  @Test
  void aRefusedChangeLeavesTheOneBeforeItAndKeepsItsOperation() throws IOException {
    from.sql(
        "create table t (id int primary key, v text); alter table t replica identity full; insert into t values (1, 'a'), (2, 'b'), (3, 'c')");
    to.sql(
        "create table t (id int primary key, v text check (v <> 'no')); create table outside (t int references t)");
    capture().run();
    to.sql("insert into outside values (2)");
    from.sql(
        "update t set v = 'fine' where id = 1; update t set v = 'no' where id = 1; delete from t where id > 1");
    Path letters = folder.resolve("dead.ndjson");
    capture().batchRows(1).deadLetter(letters.toString()).run();
    assertThat(to.sql("table t order by 1")).isEqualTo("1|fine\n2|b");
    assertThat(Files.readAllLines(letters))
        .satisfiesExactly(
            first ->
                assertThat(first)
                    .contains("\"update\"", "t_v_check")
                    .containsPattern("\"position\":\""),
            second -> assertThat(second).contains("\"delete\"", "outside"));
  }

  @Test
  void whatFailsWithoutAnyRowIsNoBadRow() {
    to.sql(
        """
        create table t (id int, v text);
        create function closed() returns trigger language plpgsql as $$ begin raise 'closed'; end $$;
        create trigger closed before insert on t execute function closed()""");
    Path letters = folder.resolve("dead.ndjson");
    assertThat(refused(load(V, "a").deadLetter(letters.toString()))).hasMessageContaining("closed");
    assertThat(letters.toFile().length()).isZero();
  }

  @Test
  void aTimeThatCannotBeReadIsRejectedAtTheSource() throws IOException {
    from.sql(
        "create table t (id int, at timestamp); insert into t values (1, '294270-01-01'), (2, '2020-01-01')");
    assertThat(rejected(copy())).containsExactly("t1");
    assertThat(to.sql("select id from t")).isEqualTo("2");
  }

  @Test
  void aCapturedRowFollowsItsRoutingColumnOnceTheLogHoldsThat() {
    from.sql(
        "create table t (id int primary key, region text); insert into t values (1, 'n'), (2, 'n'), (3, 's')");
    assertThat(refusedWithoutTrace(capture().into("t_{region}")))
        .hasMessageContainingAll("[region]", "REPLICA IDENTITY FULL");
    from.sql("alter table t replica identity full");
    afterSnapshot(
        () -> capture().into("t_{region}"),
        "update t set region = 's' where id = 1; delete from t where id = 3");
    assertThat(to.sql("table t_n; table t_s")).isEqualTo("2|n\n1|s");
  }
}
