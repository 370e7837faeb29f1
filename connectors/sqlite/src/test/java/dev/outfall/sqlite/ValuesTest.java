package dev.outfall.sqlite;

import static dev.outfall.api.ColumnType.BINARY;
import static dev.outfall.api.ColumnType.BOOLEAN;
import static dev.outfall.api.ColumnType.DATE;
import static dev.outfall.api.ColumnType.FLOAT32;
import static dev.outfall.api.ColumnType.FLOAT64;
import static dev.outfall.api.ColumnType.INSTANT;
import static dev.outfall.api.ColumnType.INT16;
import static dev.outfall.api.ColumnType.INT32;
import static dev.outfall.api.ColumnType.INT64;
import static dev.outfall.api.ColumnType.JSON;
import static dev.outfall.api.ColumnType.NUMBER;
import static dev.outfall.api.ColumnType.TEXT;
import static dev.outfall.api.ColumnType.TIME;
import static dev.outfall.api.ColumnType.TIMESTAMP;
import static dev.outfall.api.ColumnType.decimal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Special;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Report;
import dev.outfall.fixtures.MemorySink;
import dev.outfall.sqlite.client.Numbers;
import dev.outfall.sqlite.client.Types;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ValuesTest extends SqliteCase {
  private static final String NINETY_DIGITS = "123456789".repeat(9) + ".123456789";

  static Stream<List<Object>> columns() {
    return Stream.of(
        row(v(BOOLEAN), "BOOLEAN", "1 0", true, false),
        row(v(INT16), "SMALLINT", "-32768", Short.MIN_VALUE),
        row(v(INT32), "INT4", "2147483647", Integer.MAX_VALUE),
        row(
            v(INT64),
            "INTEGER",
            "-9223372036854775808 9223372036854775807",
            Long.MIN_VALUE,
            Long.MAX_VALUE),
        row(v(FLOAT32), "FLOAT4", "1.5 'NaN'", 1.5f, Float.NaN),
        row(v(FLOAT64), "REAL", "0.1 'NaN' NULL", 0.1, Double.NaN, null),
        row(
            decimal("v", 10, 2, true),
            "NUMERIC(10,2)",
            "1.98 -3 'NaN'",
            new BigDecimal("1.98"),
            new BigDecimal("-3.00"),
            Special.NAN),
        row(
            decimal("v", 38, 2, true),
            "DECIMAL_TEXT(38,2)",
            "'12345678901234567890123.10' 'NaN'",
            new BigDecimal("12345678901234567890123.10"),
            Special.NAN),
        row(
            v(NUMBER),
            "DECIMAL_TEXT",
            "'" + NINETY_DIGITS + "' '1.50' '-Infinity'",
            new BigDecimal(NINETY_DIGITS),
            new BigDecimal("1.50"),
            Double.NEGATIVE_INFINITY),
        row(v(TEXT), "TEXT", "'' NULL '007' 'é😀'", "", null, "007", "é😀"),
        row(v(JSON), "JSON_TEXT", "'1.0' '{\"a\":[]}'", "1.0", "{\"a\":[]}"),
        row(v(BINARY), "BLOB", "X'' X'00FF' NULL", new byte[0], new byte[] {0, -1}, null),
        row(
            v(ColumnType.UUID),
            "UUID_TEXT",
            "'00000000-0000-0001-0000-0000000000ff'",
            new UUID(1, 255)),
        row(
            v(DATE),
            "DATE",
            "'2024-02-29' '-0043-03-15' '+12345-01-01' 'infinity'",
            LocalDate.of(2024, 2, 29),
            LocalDate.of(-43, 3, 15),
            LocalDate.of(12345, 1, 1),
            Special.INFINITY),
        row(
            v(TIME),
            "TIME",
            "'00:00:00' '23:59:59.000001' '24:00:00'",
            LocalTime.MIDNIGHT,
            LocalTime.of(23, 59, 59, 1000),
            Special.END_OF_DAY),
        // The tests run in a zone whose clocks skipped this half hour.
        row(
            v(TIMESTAMP),
            "DATETIME",
            "'2024-03-10 02:30:00' '1969-12-31 23:59:59.500000' '-infinity'",
            LocalDateTime.of(2024, 3, 10, 2, 30),
            LocalDateTime.of(1969, 12, 31, 23, 59, 59, 500_000_000),
            Special.NEGATIVE_INFINITY),
        row(
            v(INSTANT),
            "TIMESTAMPTZ",
            "'2024-03-10 02:30:00+00:00'",
            Instant.parse("2024-03-10T02:30:00Z")));
  }

  @ParameterizedTest
  @MethodSource("columns")
  void eachTypeIsStoredUnchangedAndReadBackAsItself(List<Object> column) {
    Field field = (Field) column.get(0);
    Object[] values = column.subList(3, column.size()).toArray();
    write(field, values).run();

    assertThat(sql(out, "SELECT type FROM pragma_table_info('t')")).isEqualTo(column.get(1));
    assertThat(stored()).isEqualTo(column.get(2));
    MemorySink back = read(Pipeline.from("sqlite:" + out));
    assertThat(back.resource("t").fields().get(0).getType()).isEqualTo(field.getType());
    assertThat(ColumnType.of(back.resource("t").fields().get(0))).isEqualTo(ColumnType.of(field));
    assertThat(back.rows("t").stream().map(row -> row.get(0)).toArray()).isEqualTo(values);
  }

  @Test
  void randomDoublesAndInfinitiesKeepEveryBit() {
    Random random = new Random(7);
    List<Double> values = new ArrayList<>(List.of(1 / 0.0, -1 / 0.0, Double.MIN_VALUE));
    random
        .longs(500)
        .mapToDouble(Double::longBitsToDouble)
        .filter(Double::isFinite)
        .forEach(values::add);
    write(v(FLOAT64), values.toArray()).run();

    assertThat(sql(out, "SELECT hex(ieee754_to_blob(v)) FROM t").lines())
        .containsExactlyElementsOf(
            values.stream().map(d -> "%016X".formatted(Double.doubleToLongBits(d))).toList());
  }

  @Test
  void randomDecimalsOfFifteenDigitsComeBackFromTheirDoubles() {
    Random random = new Random(11);
    for (int scale : new int[] {0, 2, 7, 15}) {
      List<BigDecimal> values =
          random
              .longs(300, 1 - Numbers.SAFE_UNSCALED, Numbers.SAFE_UNSCALED)
              .mapToObj(n -> BigDecimal.valueOf(n, scale))
              .toList();
      write(decimal("v", 15, scale, true), values.toArray()).into("s" + scale).run();

      assertThat(
              sql(out, "SELECT printf('%." + scale + "f', v) FROM s" + scale)
                  .lines()
                  .map(BigDecimal::new))
          .containsExactlyElementsOf(values);
      assertThat(read(Pipeline.from("sqlite:" + out)).rows("s" + scale))
          .isEqualTo(values.stream().map(List::of).toList());
    }
  }

  @Test
  void negativeZeroLosesItsSignOnlyWithAWarning() {
    Report report = write(v(FLOAT64), -0.0, -0.0).run();

    assertThat(sql(out, "SELECT DISTINCT hex(ieee754_to_blob(v)) FROM t"))
        .isEqualTo("0".repeat(16));
    assertThat(report.warnings()).singleElement().asString().contains("\"v\"", "-0.0");
  }

  @Test
  void textWithANulIsWrittenAndReadWhole() {
    write(v(TEXT), "a\0b").run();

    assertThat(sql(out, "SELECT typeof(v), hex(v) FROM t")).isEqualTo("text|610062");
    assertThat(read(Pipeline.from("sqlite:" + out)).rows("t")).containsExactly(row("a\0b"));
  }

  @Test
  void nullIsNotReplacedByADefault() {
    sql(out, "CREATE TABLE t (v TEXT DEFAULT 'x', other DEFAULT 'y')");
    write(v(TEXT), row((Object) null).toArray()).run();

    assertThat(sql(out, "SELECT quote(v), other FROM t")).isEqualTo("NULL|y");
  }

  static Stream<List<Object>> alteredValues() {
    return Stream.of(
        row("INTEGER", TEXT, "007"),
        row("INTEGER", TEXT, "7 days"),
        row("NUMERIC", TEXT, " 1"),
        row("REAL", TEXT, "1e3"),
        row("DATE", TEXT, "1.50"),
        row("JSON", JSON, "1.10"),
        row("NUMERIC", NUMBER, new BigDecimal(NINETY_DIGITS)),
        row("INTEGER", NUMBER, new BigDecimal("9223372036854775809")),
        row("REAL", INT64, (1L << 53) + 1),
        row("REAL", INT64, Long.MAX_VALUE));
  }

  @ParameterizedTest
  @MethodSource("alteredValues")
  void aValueThatAnExistingColumnWouldAlterIsRefused(List<Object> example) {
    sql(out, "CREATE TABLE t (v " + example.get(0) + ")");

    assertRefused(
        write(v((ColumnType) example.get(1)), null, example.get(2)),
        ErrorCode.BAD_ROW,
        "row 2",
        "\"v\"",
        example.get(1) == TEXT ? "cannot take" : "would alter");
  }

  static Stream<List<Object>> keptValues() {
    return Stream.of(
        row("TEXT", FLOAT64, 0.1 + 0.2, "'0.30000000000000004'"),
        row("TEXT", BOOLEAN, true, "'true'"),
        row("INTEGER", TEXT, "7", "7"),
        row("", TEXT, "7 days", "'7 days'"),
        row("NUMERIC", NUMBER, new BigDecimal("9223372036854775807"), "9223372036854775807"),
        row("NUMERIC", NUMBER, new BigDecimal("0.25"), "0.25"),
        row("", NUMBER, new BigDecimal(NINETY_DIGITS), "'" + NINETY_DIGITS + "'"));
  }

  @ParameterizedTest
  @MethodSource("keptValues")
  void aValueOfAnotherTypeIsWrittenWhereNothingIsLost(List<Object> example) {
    sql(out, "CREATE TABLE t (v " + example.get(0) + ")");
    write(v((ColumnType) example.get(1)), example.get(2)).run();

    assertThat(stored()).isEqualTo(example.get(3));
  }

  @Test
  void aDeclaredTypeFromTheSourceStaysAType() {
    String odd = "TEXT, extra TEXT DEFAULT \"x\"";
    write(Types.DECLARED.on(v(TEXT), odd), "a").run();

    assertThat(sql(out, "SELECT name, type FROM pragma_table_info('t')")).isEqualTo("v|" + odd);
  }

  private String stored() {
    return sql(out, "SELECT quote(v) FROM t").replace('\n', ' ');
  }

  private static Field v(ColumnType type) {
    return type.field("v", true);
  }
}
