package dev.outfall.sqlite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Bad rows become dead letters, each once, and the others arrive. */
class BadRowsTest extends SqliteCase {
  private static final List<Field> FIELDS =
      List.of(
          ColumnType.INT64.field("id", false),
          ColumnType.TEXT.field("v", true),
          ColumnType.TEXT.field("p", true));

  private List<String> rejected(Pipeline pipeline) {
    Path letters = folder.resolve("dead.ndjson");
    pipeline.deadLetter(letters.toString()).run();
    return sql(
            folder.resolve("none.db"),
            "select json_extract(value, '$.row.id') from json_each('[' || replace(rtrim(cast(readfile('"
                + letters
                + "') as text), char(10)), char(10), ',') || ']') order by 1")
        .lines()
        .toList();
  }

  @ParameterizedTest
  @EnumSource(
      value = WriteMode.class,
      names = {"APPEND", "REPLACE", "UPSERT"})
  void eachKindOfRefusalCostsOnlyItsRow(WriteMode mode) {
    sql(
        out,
        """
        create table parent (id integer primary key); insert into parent values (1);
        create table t (id integer primary key, v text not null unique check (v <> 'no'), p int references parent);
        create trigger picky before insert on t begin
          select raise(abort, 'picky') where new.v = 'raise'; select raise(ignore) where new.v = 'skip'; end""");
    List<List<Object>> rows =
        new ArrayList<>(
            List.of(
                row(1L, "a", "1"),
                row(2L, null, "1"),
                row(3L, "a", "1"),
                row(4L, "no", "1"),
                row(5L, "raise", "1"),
                row(6L, "skip", "1"),
                row(7L, "b", "9"),
                row(8L, "c", "01")));
    LongStream.range(9, 500).forEach(id -> rows.add(row(id, id == 300 ? "no" : "v" + id, null)));
    Pipeline pipeline = write(FIELDS, rows).write(mode);
    assertThat(rejected(mode.needsKey() ? pipeline.key("id") : pipeline))
        .containsExactly("2", "3", "4", "5", "6", "7", "8", "300");
    assertThat(sql(out, "select count(*), sum(id) from t"))
        .isEqualTo("491|" + (499 * 250 - 35 - 300));
  }

  @Test
  void aTriggerThatEndsTheTransactionFailsTheRun() {
    sql(
        out,
        "create table t (id, v, p); create trigger undo before insert on t when new.id = 2 begin select raise(rollback, 'no'); end");
    assertRefused(
        write(FIELDS, List.of(row(1L, "a", null), row(2L, "b", null), row(3L, "c", null)))
            .skipBadRows(),
        ErrorCode.CONFLICT,
        "ABORT in place of ROLLBACK");
  }

  @Test
  void textThatCannotBeReadIsRejectedAtTheSource() {
    sql(
        in,
        "create table t (id integer primary key, v text); insert into t values (1, cast(x'ff' as text)), (2, 'b')");
    assertThat(rejected(copy())).containsExactly("1");
    assertThat(sql(out, "select * from t")).isEqualTo("2|b");
  }

  @Test
  void routedTablesComeAndGoUnderAnyName() {
    List<String> names =
        List.of("a\"b", "../c", "sqlite_master", "_outfall_checkpoints", "d", "a\"b");
    List<List<Object>> rows =
        IntStream.range(0, names.size()).mapToObj(i -> row((long) i, names.get(i), null)).toList();
    assertThat(rejected(write(FIELDS, rows).into("{v}").batchRows(1).maxOpenDestinations(1)))
        .containsExactly("2", "3");
    assertThat(sql(out, "select id from \"a\"\"b\"; select id from \"../c\"")).isEqualTo("0\n5\n1");
  }
}
