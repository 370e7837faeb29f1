package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Special;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.fixtures.MysqlServer.Flavour;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource
class SinkTablesTest extends SinkCase {
  private static final Resource T = table("t", text("v"));
  private static final Resource NAMED =
      new Resource(TableName.of("t"), List.of(text("k"), text("v")), List.of("k"));
  private static final Resource PARENT = table("parent", text("v"));
  private static final Resource CHILD = table("child", ColumnType.INT32.field("p", true));
  private static final String FAMILY =
      """
      create table parent (id int primary key, v text);
      create table child (id int primary key, p int, foreign key (p) references parent (id) on delete cascade);
      insert into parent values (1, 'old'), (2, 'old'); insert into child values (10, 1);
      """;

  SinkTablesTest(Flavour flavour) {
    super(flavour);
  }

  @Test
  void replaceKeepsWhatHangsOnTheTableAndNeverCascades() {
    to.sql(
        FAMILY
            + """
            create index by_v on parent (v(3)); create view seen as select v from parent;
            create trigger loud before insert on parent for each row set new.v = upper(new.v);""");
    String before = to.sql("show create table parent");
    load(PARENT, row(1, "new"), row(3, "new")).write(WriteMode.REPLACE).run();
    assertThat(refused(load(PARENT, row(3, "newer")).write(WriteMode.REPLACE)::run))
        .hasMessageContainingAll("child", "p=1");
    assertThat(refused(load(PARENT, row(1, "")).write(WriteMode.DELETE)::run))
        .hasMessageContaining("p=1");
    assertThat(to.sql("select * from seen; select * from child; show create table parent"))
        .isEqualTo("NEW\nNEW\n10\t1\n" + before);
  }

  @Test
  void childrenMayComeBeforeTheirParentsButNotWithoutThem() {
    to.sql(FAMILY);
    try (Steps steps = stream()) {
      steps
          .merge(CHILD, "id", row(11, 3), row(10, null))
          .merge(PARENT, "di", row(1, null), row(3, "new"))
          .commit();
      steps.merge(CHILD, "i", row(12, 4));
      assertThat(refused(steps::commit)).hasMessageContaining("p=4");
    }
    try (Steps steps = tolerant()) {
      steps.write(CHILD, WriteMode.APPEND, row(13, 9), row(14, 2), row(15, null)).commit();
      assertThat(steps.rejected()).containsExactly(row(13, 9));
    }
    assertThat(to.sql("select * from child order by id")).isEqualTo("11\t3\n14\t2\n15\tNULL");
  }

  @Test
  void keysThatDifferStayApartInANewTable() {
    load(NAMED, row("a", "1"), row("A", "2"), row("a ", "3"), row("á", "4"))
        .write(WriteMode.UPSERT)
        .run();
    load(NAMED, row("A", "5")).write(WriteMode.UPSERT).run();
    assertThat(to.sql("select v from t order by v")).isEqualTo("1\n3\n4\n5");
  }

  @Test
  void aKeyThatIsEqualOnlyUnderTheCollationTouchesNoRow() {
    to.sql(
        "create table t (k varchar(9) collate utf8mb4_general_ci primary key, v varchar(9) unique);"
            + "insert into t values ('a', 'old'), ('b', 'taken'), ('c', 'old c')");
    assertThat(refused(load(NAMED, row("A", "new")).write(WriteMode.UPSERT)::run))
        .hasMessageContainingAll("k=A", "Duplicate");
    try (Steps steps = tolerant()) {
      steps.merge(
          NAMED,
          "diiid",
          row("B", null),
          row("a ", "x"),
          row("z", "taken"),
          row("C", "new"),
          row("c", null));
      steps.commit();
      assertThat(steps.rejected()).containsExactly(row("a ", "x"), row("z", "taken"));
    }
    assertThat(to.sql("select * from t order by k")).isEqualTo("a\told\nb\ttaken\nC\tnew");
  }

  @Test
  void whatAConstraintOrATriggerRefusesIsABadRow() {
    to.sql(
        """
        create table t (id int primary key, v varchar(9) check (v <> 'no')); create table u like t;
        delimiter //
        create trigger picky before insert on u for each row
          if new.v = 'hm' then signal sqlstate '45000' set message_text = 'not that'; end if//""");
    try (Steps steps = tolerant()) {
      steps.write(T, WriteMode.APPEND, row(1, "a"), row(2, "no"), row(1, "again"), row(3, "c"));
      steps.write(table("u", text("v")), WriteMode.APPEND, row(1, "hm"), row(2, "b")).commit();
      assertThat(steps.rejected()).containsExactly(row(2, "no"), row(1, "again"), row(1, "hm"));
    }
    assertThat(to.sql("select v from t; select v from u")).isEqualTo("a\nc\nb");
  }

  @Test
  void aTableThatCannotKeepThePromisesIsRefusedBeforeAnyRow() {
    to.sql(
        """
        create table loose (id int primary key, v text) engine = MyISAM; create view seen as select 1 as id;
        create table keyless (id int, v text); create table needy (id int primary key, v text, w int not null)""");
    Map.of(
            "loose",
            "ENGINE=InnoDB",
            "seen",
            "a view",
            "keyless",
            "ADD UNIQUE (`id`)",
            "needy",
            "\"w\"",
            "x".repeat(65),
            "--into")
        .forEach(
            (name, words) ->
                assertThat(refused(load(T, row(1, "a")).into(name).write(WriteMode.UPSERT)::run))
                    .hasMessageContaining(words));
    assertThat(refused(load(table("t", text("Note"), text("note")))::run))
        .hasMessageContainingAll("Note", "note");
  }

  @Test
  void anyNameWorksAndASchemaBecomesPartOfIt() {
    String odd = "a \"b\" `c` 'd' \\?%s";
    Resource resource =
        table("t", text("select"), text(odd)).withName(TableName.of("my schema", odd));
    load(resource, row(1, "x", "y")).run();
    load(resource, row(1, "x", "z")).write(WriteMode.UPSERT).run();
    String quoted = odd.replace("`", "``");
    assertThat(to.sql("select `select`, `" + quoted + "` from `my schema." + quoted + "`"))
        .isEqualTo("x\tz");
  }

  @Test
  void aNameCannotMakeAQueryLookLikeARequestForAFile() {
    String name = "LOAD DATA LOCAL INFILE 'x'";
    to.sql("create table `" + name + "` (id int, v text)");
    assertThat(refused(load(T, row(1, "a")).into(name)::run))
        .hasMessageContaining("a name holds the words");
  }

  @Test
  void manyStringsAndLongKeysFitTheServersLimits() {
    Stream<Field> strings =
        IntStream.range(0, 120)
            .mapToObj(i -> FieldNote.MAX_LENGTH.on(text("c" + i), i % 2 == 0 ? "60" : "4000"));
    Resource resource =
        table(
                "t",
                Stream.concat(
                        Stream.of(text("a"), noted(ColumnType.BINARY.field("b", false), "blob")),
                        strings)
                    .toArray(Field[]::new))
            .withKey(List.of("id", "a", "b", "c1"));
    List<Object> values = new ArrayList<>(row(1, "a".repeat(200), new byte[2_000]));
    values.addAll(Collections.nCopies(120, "😀".repeat(60)));
    load(resource, values).write(WriteMode.UPSERT).run();
    assertThat(to.sql("select length(a), length(b), length(c118) from t"))
        .isEqualTo("200\t2000\t240");
  }

  @Test
  void routedRowsFindTheirTablesAgainAfterThoseWereLetGo() {
    to.sql("create table t_b (id int primary key, v text); insert into t_b values (9, 'old')");
    load(T, row(1, "a"), row(2, "b"), row(3, "a"), row(4, "b"))
        .into("t_{v}")
        .perDestination()
        .write(WriteMode.REPLACE)
        .batchRows(1)
        .maxOpenDestinations(1)
        .run();
    assertThat(to.sql("select id from t_a; select id from t_b")).isEqualTo("1\n3\n2\n4");
  }

  @Test
  void aPlanShowsTheTableAndMakesNothing() {
    assertThat(load(table("t", ColumnType.INSTANT.field("at", true))).plan().toString())
        .contains("CREATE TABLE \"t\"", "datetime(6)", "a time in UTC");
    assertThat(to.sql("show tables")).isEmpty();
  }

  @Test
  void withoutAKeyADeleteRemovesOneRowThatIsExactlyEqual() {
    Resource resource =
        Resource.of(
            "t",
            noted(text("v"), "varchar(9) CHARACTER SET latin1 COLLATE latin1_swedish_ci"),
            ColumnType.FLOAT32.field("f", true),
            noted(ColumnType.JSON.field("j", true), "json"),
            noted(ColumnType.INT64.field("b", true), "bit(9)"),
            noted(text("e"), "enum('2','1') CHARACTER SET ascii COLLATE ascii_bin"),
            noted(text("s"), "time(1)"),
            noted(ColumnType.INSTANT.field("at", true), "timestamp(6)"),
            ColumnType.DATE.field("d", false),
            ColumnType.BINARY.field("bytes", true));
    Function<String, List<?>> twin =
        v ->
            row(
                v,
                0.1f,
                "{\"b\":1,\"a\":2}",
                300L,
                "1",
                "-100:00:00.5",
                Instant.ofEpochSecond(5, 1000),
                Special.ZERO_DATE,
                new byte[] {-1});
    try (Steps steps = stream()) {
      steps
          .merge(
              resource, "iiii", twin.apply("É"), twin.apply("é "), twin.apply("é"), twin.apply("é"))
          .commit();
      steps.merge(resource, "d", twin.apply("é")).commit();
      steps.merge(resource, "iii", twin.apply("é"), twin.apply("É"), twin.apply("é")).commit();
      steps.merge(resource, "ddd", twin.apply("é"), twin.apply("É"), twin.apply("é")).commit();
      steps.merge(resource, "d", twin.apply("e"));
      assertThat(refused(steps::commit)).hasMessageContaining("is missing");
    }
    assertThat(to.sql("select hex(v) from t order by 1")).isEqualTo("C9\nE9\nE920");
  }

  @Test
  void aSoftDeleteStampsNoOtherColumn() {
    to.sql(
        "create table t (id int primary key, v text, at datetime on update current_timestamp);"
            + "insert into t values (1, 'a', '2001-01-01')");
    load(T, row(1, "a")).write(WriteMode.DELETE).softDelete().run();
    assertThat(to.sql("select at, _deleted_at is not null from t"))
        .isEqualTo("2001-01-01 00:00:00\t1");
  }

  @Test
  void aUserWhoMayOnlyInsertCanAppend() {
    String user = to.name() + "_user";
    to.sql(
        "create table t (id int, v text); create user %s; grant select, insert on t to %<s"
            .formatted(user));
    load(T, row(1, "a")).to(to.address().replace("writer", user)).write(WriteMode.APPEND).run();
    assertThat(to.sql("select v from t; show tables")).isEqualTo("a\nt");
  }
}
