package dev.outfall.file.sink;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Resource;
import dev.outfall.api.Special;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.PyArrow;
import dev.outfall.formats.parquet.write.ParquetWriter;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;

/** What DuckDB and PyArrow make of the Parquet that is written. */
class ParquetTest extends Writing {
  private static final int ROWS = 150_000;

  /** Columns that take each way through dictionaries, runs and nulls. */
  private static final Resource SHAPES =
      Resource.of(
          "t",
          ColumnType.INT64.field("id", false),
          ColumnType.INT32.field("few", true),
          ColumnType.INT64.field("runs", false),
          ColumnType.INT64.field("late", true),
          ColumnType.TEXT.field("word", true),
          ColumnType.TEXT.field("grows", false),
          ColumnType.TEXT.field("sparse", true),
          ColumnType.BOOLEAN.field("flag", true),
          ColumnType.FLOAT64.field("half", false),
          ColumnType.decimal("wide", 30, 2, true));

  private static List<?> shapes(int i) {
    return Arrays.asList(
        (long) i,
        i % 11 == 0 ? null : i % 300 - 150,
        (long) (i / 37 % 5),
        i < 30_000 ? (long) (i % 3) : i,
        i % 1000 < 100 ? null : "w".repeat(i % 20),
        i < 25_000 ? "same" : "a value of its own: " + i,
        i < 50_000 || i % 2 == 0 ? null : "s" + i % 2,
        i % 5 == 0 ? null : i % 3 == 0,
        (i % 1000 - 500) / 2.0,
        i % 7 == 0 ? null : BigDecimal.valueOf(i % 100 - 50).movePointRight(25));
  }

  @Test
  void everyCodecAndEncodingReadsBackAndCarriesTrueBounds() {
    for (String codec : List.of("snappy", "zstd", "gzip", "none")) {
      to(
              rows(SHAPES, ROWS, ParquetTest::shapes),
              codec + ".parquet",
              "compression=" + codec,
              "row-group-rows=120000")
          .batchRows(codec.length() * 1_777)
          .run();
    }

    assertThat(
            DuckDb.sql(
                """
                select count(*), count(*) filter (id = file_row_number
                  and few is not distinct from if(id %% 11 = 0, null, id %% 300 - 150)
                  and runs = id // 37 %% 5 and late = if(id < 30000, id %% 3, id)
                  and word is not distinct from if(id %% 1000 < 100, null, repeat('w', id %% 20))
                  and grows = if(id < 25000, 'same', 'a value of its own: ' || id)
                  and sparse is not distinct from if(id < 50000 or id %% 2 = 0, null, 's1')
                  and flag is not distinct from if(id %% 5 = 0, null, id %% 3 = 0)
                  and half = (id %% 1000 - 500) / 2
                  and wide is not distinct from
                    if(id %% 7 = 0, null, (id %% 100 - 50) * 10000000000000000000000000))
                from read_parquet('%s/*.parquet', file_row_number = true)"""
                    .formatted(folder)))
        .isEqualTo(4 * ROWS + "|" + 4 * ROWS);
    assertThat(
            PyArrow.run(
                """
                import pyarrow.compute as pc
                first = pq.read_table(sys.argv[1] + '/none.parquet')
                for codec in ['snappy', 'zstd', 'gzip', 'none']:
                    file = pq.ParquetFile(f'{sys.argv[1]}/{codec}.parquet', page_checksum_verification=True)
                    assert file.read().equals(first)
                    for g in range(file.num_row_groups):
                        for c, values in enumerate(file.read_row_group(g).columns):
                            stats = file.metadata.row_group(g).column(c).statistics
                            assert (stats.min, stats.max, stats.null_count) == (
                                pc.min(values).as_py(), pc.max(values).as_py(), values.null_count), stats
                    print(file.metadata.row_group(0).column(0).compression, file.num_row_groups)
                group = file.metadata.row_group(0)
                print(*[name for c, name in enumerate(first.column_names) if group.column(c).has_dictionary_page])
                print(first.slice(149999).to_pylist()[0])
                """,
                folder))
        .isEqualTo(
            """
            SNAPPY 2
            ZSTD 2
            GZIP 2
            UNCOMPRESSED 2
            few runs late word grows sparse half wide
            {'id': 149999, 'few': 149, 'runs': 4, 'late': 149999, 'word': 'wwwwwwwwwwwwwwwwwww', \
            'grows': 'a value of its own: 149999', 'sparse': 's1', 'flag': False, 'half': 249.5, \
            'wide': Decimal('490000000000000000000000000.00')}""");
  }

  @Test
  void numbersWithTheSameLowBitsAndHugeValuesAmongSmallOnesReadBack() {
    Resource table =
        Resource.of(
            "t",
            ColumnType.INT64.field("moves", false),
            ColumnType.INT64.field("ends", false),
            ColumnType.TEXT.field("text", false));
    to(
            rows(
                table,
                6_000,
                i ->
                    List.of(
                        i / 700 * 64L - 200 + i % 5,
                        i % 3_000 < 1_000 ? Long.MAX_VALUE : Long.MIN_VALUE + 1 + i % 2 * 1_024L,
                        "x".repeat(i % 2_000 < 2 ? 9 << 20 : 3))),
            "t.parquet",
            "row-group-rows=3000")
        .batchRows(500)
        .run();

    assertThat(
            DuckDb.sql(
                """
                select count(*) filter (moves = i // 700 * 64 - 200 + i %% 5
                  and ends = if(i %% 3000 < 1000, 9223372036854775807, -9223372036854775807 + i %% 2 * 1024)
                  and length(text) = if(i %% 2000 < 2, 9 << 20, 3))
                from (select *, file_row_number i from read_parquet('%s/t.parquet', file_row_number = true))"""
                    .formatted(folder)))
        .isEqualTo("6000");
  }

  @Test
  void pyArrowSeesEachTypeAndItsFieldId() {
    Map<Field, Object> values = new LinkedHashMap<>();
    values.put(ParquetWriter.FIELD_ID.on(ColumnType.INT16.field("a", false), "7"), Short.MIN_VALUE);
    values.put(ColumnType.FLOAT32.field("b", true), Float.NaN);
    values.put(ColumnType.decimal("c", 9, 2, true), new BigDecimal("-9999999.99"));
    values.put(ColumnType.decimal("d", 19, 0, true), new BigDecimal("-9999999999999999999"));
    values.put(ColumnType.NUMBER.field("e", true), new BigDecimal("9".repeat(90)));
    values.put(ColumnType.JSON.field("f", true), "{\"a\": 1.10}");
    values.put(ColumnType.BINARY.field("g", true), new byte[] {0, -1});
    values.put(ColumnType.UUID.field("h", true), new UUID(1, -1));
    values.put(ColumnType.DATE.field("i", true), LocalDate.of(1, 1, 1));
    values.put(ColumnType.TIME.field("j", true), LocalTime.of(23, 59, 59, 999_999_000));
    values.put(ColumnType.TIMESTAMP.field("k", true), LocalDateTime.of(2024, 3, 10, 2, 30));
    values.put(ColumnType.INSTANT.field("l. \"é\"", true), Instant.EPOCH.minusNanos(1_000));
    Resource table = Resource.of("t", values.keySet().toArray(Field[]::new));
    to(Rows.of(table, List.of(List.copyOf(values.values()))), "t.parquet").run();

    assertThat(
            PyArrow.run(
                """
                table = pq.read_table(sys.argv[1])
                print(table.schema.field(0).metadata, table.schema.field(0).nullable)
                for name, values in zip(table.column_names, table.columns):
                    print(name, values.type, values[0].as_py())
                """,
                path("t.parquet")))
        .isEqualTo(
            """
            {b'PARQUET:field_id': b'7'} False
            a int16 -32768
            b float nan
            c decimal128(9, 2) -9999999.99
            d decimal128(19, 0) -9999999999999999999
            e string %s
            f extension<arrow.json> {"a": 1.10}
            g binary b'\\x00\\xff'
            h extension<arrow.uuid> 00000000-0000-0001-ffff-ffffffffffff
            i date32[day] 0001-01-01
            j time64[us] 23:59:59.999999
            k timestamp[us] 2024-03-10 02:30:00
            l. "é" timestamp[us, tz=UTC] 1969-12-31 23:59:59.999999+00:00"""
                .formatted("9".repeat(90)));
  }

  @Test
  void aFilterSkipsNoRowBecauseOfItsBounds() {
    Resource table =
        Resource.of(
            "t", ColumnType.TEXT.field("text", false), ColumnType.FLOAT64.field("x", false));
    List<String> texts =
        List.of(
            "a".repeat(63) + "é!",
            "😀".repeat(40),
            "\uDBFF\uDFFF".repeat(20),
            "\177".repeat(70),
            "ÿ".repeat(50),
            "");
    List<Double> numbers = List.of(Double.NaN, 1d, -0d, 0d, Double.NEGATIVE_INFINITY, -1d);
    to(rows(table, 6, i -> List.of(texts.get(i), numbers.get(i))), "t.parquet", "row-group-rows=2")
        .run();
    to(rows(table, 6, i -> List.of(texts.get(i), numbers.get(i))), "u.parquet", "row-group-rows=1")
        .run();

    String count = "select count(*) from '" + path("*.parquet") + "' where ";
    assertThat(
            DuckDb.sql(
                    texts.stream()
                        .map(text -> count + "text = '" + text + "'")
                        .collect(joining(";")))
                .lines())
        .containsExactly("2", "2", "2", "2", "2", "2");
    assertThat(DuckDb.sql(count + "x = 'nan'::double;" + count + "x = 0;" + count + "x < -1"))
        .isEqualTo("2\n4\n2");
  }

  @Test
  void aValueThatParquetLacksIsRefusedByName() throws IOException {
    Map<Field, Special> cases =
        Map.of(
            ColumnType.decimal("v", 5, 2, true), Special.NAN,
            ColumnType.DATE.field("v", true), Special.INFINITY,
            ColumnType.INSTANT.field("v", true), Special.NEGATIVE_INFINITY,
            ColumnType.TIME.field("v", true), Special.END_OF_DAY);
    cases.forEach(
        (field, value) ->
            assertRefused(
                to(Rows.of(Resource.of("t", field), List.of(List.of(value))), "t.parquet"),
                ErrorCode.BAD_ROW,
                "row 1",
                "column \"v\" is " + value));
    assertThat(files("")).isEmpty();
  }

  @Test
  void aTableWithoutRowsStillShowsItsColumns() {
    to(notes(), "t.parquet").run();
    to(notes(), "out/").run();

    assertThat(DuckDb.sql("select count(*), max(note) from '" + path("**/*.parquet") + "'"))
        .isEqualTo("0|NULL");
  }
}
