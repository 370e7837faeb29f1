package dev.outfall.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Resource;
import dev.outfall.api.Special;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.fixtures.MysqlServer.Flavour;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

@ParameterizedClass
@CsvSource({"MYSQL, true", "MYSQL, false", "MARIADB, true", "MARIADB, false"})
class SinkValuesTest extends SinkCase {
  private final boolean streams;

  /** Each way of loading, on a server that by itself would cut and coerce. */
  SinkValuesTest(Flavour flavour, boolean streams) {
    super(flavour);
    this.streams = streams;
    to.sql("set global local_infile = " + streams + ", global sql_mode = ''");
  }

  @AfterEach
  void restoreTheServer() {
    to.sql("set global local_infile = default, global sql_mode = default");
  }

  @Test
  void aValueThatNoPacketHoldsIsStreamedOrElseABadRow() {
    to.sql("set global max_allowed_packet = 1048576");
    try (Steps steps = tolerant()) {
      Resource resource = table("t", ColumnType.BINARY.field("v", true));
      steps
          .write(resource, WriteMode.UPSERT, row(1, new byte[9]), row(2, new byte[1_100_000]))
          .commit();
      assertThat(to.sql("select length(v) from t")).isEqualTo(streams ? "9\n1100000" : "9");
      assertThat(steps.context.rejected)
          .hasSize(streams ? 0 : 1)
          .allMatch(reason -> reason.matches(".*id=2.*max_allowed_packet"));
    } finally {
      to.sql("set global max_allowed_packet = default");
    }
  }

  /** A type, a value that it takes and how that prints, and values that it would alter. */
  private record Case(
      String type, Field field, Object fits, String printed, List<Object> altered) {}

  private static Case of(
      String type, ColumnType from, Object fits, String printed, Object... altered) {
    return new Case(type, from.field("v", true), fits, printed, row(altered));
  }

  @Test
  void aValueThatAnExistingColumnWouldAlterIsABadRow() {
    LocalDateTime noon = LocalDateTime.parse("2024-03-10T02:30:00");
    List<Case> cases =
        new ArrayList<>(
            List.of(
                of("tinyint(1)", ColumnType.INT32, 2, "2", 128),
                of(
                    "int unsigned",
                    ColumnType.TEXT,
                    "7.0",
                    "7",
                    "-1",
                    "1.5",
                    "",
                    "7up",
                    "1e999999999"),
                of("int", ColumnType.FLOAT64, 3d, "3", 0.5, Double.NaN),
                of("int not null default 5", ColumnType.INT32, 1, "1", (Object) null),
                of("year", ColumnType.INT32, 0, "0000", 24, 1900),
                of("bit(4)", ColumnType.INT64, 10L, "\\n", 16L, -1L),
                new Case(
                    "decimal(4,1)",
                    ColumnType.decimal("v", 9, 2, true),
                    new BigDecimal("1.50"),
                    "1.5",
                    row(new BigDecimal("1.55"), new BigDecimal("1000"), Special.NAN)),
                of("float", ColumnType.FLOAT64, 0.5, "0.5", 0.1, 1e300, Double.POSITIVE_INFINITY),
                of("double(6,2)", ColumnType.FLOAT64, 1.25, "1.25", 1.255, 1.14),
                of("double", ColumnType.INT64, 5L, "5", (1L << 53) + 1),
                of("char(3)", ColumnType.TEXT, " a", " a", "a ", "abcd"),
                of("varchar(3)", ColumnType.TEXT, "a  ", "a  ", "abc ", "abcd"),
                of("tinytext", ColumnType.TEXT, "\\N", "\\\\N", "x".repeat(255) + " "),
                of("varchar(9) charset latin1", ColumnType.TEXT, "é€", "é€", "漢"),
                of("varchar(9) charset utf8mb3", ColumnType.TEXT, "漢", "漢", "😀"),
                of("varchar(9) charset cp932", ColumnType.TEXT, "漢", "漢", "\u6661"),
                of("enum('a','2','it''s')", ColumnType.TEXT, "it's", "it's", "A", "a ", "1", ""),
                of("enum('😀','😎') collate utf8mb4_bin", ColumnType.TEXT, "😎", "😎", "😇", "1"),
                of("set('a','b')", ColumnType.TEXT, "a,b", "a,b", "b,a", "a,a", "A", "3", "a,"),
                of(
                    "binary(2)",
                    ColumnType.BINARY,
                    new byte[] {'o', 'k'},
                    "ok",
                    new byte[1],
                    new byte[3]),
                of(
                    "date",
                    ColumnType.TIMESTAMP,
                    noon.toLocalDate().atStartOfDay(),
                    "2024-03-10",
                    noon),
                of(
                    "date",
                    ColumnType.TEXT,
                    "2020-00-15",
                    "2020-00-15",
                    "24-1-2",
                    "2020-13-01",
                    "2020-01-01 01:00:00"),
                of(
                    "datetime(3)",
                    ColumnType.TIMESTAMP,
                    noon,
                    "2024-03-10 02:30:00.000",
                    noon.withNano(1000),
                    Special.INFINITY),
                of(
                    "timestamp not null default current_timestamp",
                    ColumnType.INSTANT,
                    Instant.ofEpochSecond(1),
                    "1970-01-01 00:00:01",
                    Instant.EPOCH,
                    Instant.parse("2200-01-01T00:00:00Z"),
                    null),
                of(
                    "time",
                    ColumnType.TEXT,
                    "-838:59:59.000",
                    "-838:59:59",
                    "839:00:00",
                    "1",
                    "01:00:00.5"),
                of(
                    "time",
                    ColumnType.TIME,
                    LocalTime.NOON,
                    "12:00:00",
                    LocalTime.NOON.withNano(500_000_000))));
    if (flavour == Flavour.MYSQL) {
      cases.add(
          of(
              "json",
              ColumnType.JSON,
              "[0.1, 18446744073709551615]",
              "[0.1, 18446744073709551615]",
              "{\"a\":1,\"a\":2}",
              "18446744073709551617",
              "0.12345678901234567890"));
    }
    to.sql(
        IntStream.range(0, cases.size())
            .mapToObj(
                i -> "create table t%s (id int primary key, v %s);".formatted(i, cases.get(i).type))
            .collect(joining()));
    try (Steps steps = tolerant()) {
      for (int i = 0; i < cases.size(); i++) {
        Case each = cases.get(i);
        List<List<?>> rows = new ArrayList<>(List.of(row(0, each.fits)));
        each.altered.forEach(value -> rows.add(row(rows.size(), value)));
        steps.context.rejected.clear();
        // Straight into the table, and by way of the scratch table.
        for (WriteMode mode : List.of(WriteMode.APPEND, WriteMode.UPSERT)) {
          steps.write(table("t" + i, each.field), mode, rows.toArray(List<?>[]::new));
        }
        assertThat(steps.context.rejected).as(each.type).hasSize(2 * each.altered.size());
      }
      steps.commit();
    }
    assertThat(
            to.sql(
                IntStream.range(0, cases.size())
                    .mapToObj(i -> "select v from t" + i + ";")
                    .collect(joining())))
        .isEqualTo(cases.stream().map(Case::printed).collect(joining("\n")));
  }

  @Test
  void aColumnOfTheSameKindKeepsItsTypeAndItsValue() {
    Resource resource =
        table(
            "t",
            noted(ColumnType.decimal("big", 20, 0, true), "bigint unsigned"),
            noted(ColumnType.decimal("bits", 20, 0, true), "bit(64)"),
            noted(ColumnType.INT16.field("tiny", true), "tinyint(1)"),
            noted(ColumnType.DATE.field("day", false), "date"),
            noted(ColumnType.INSTANT.field("at", false), "timestamp(3)"),
            noted(text("odd"), "datetime"),
            noted(
                text("pick"),
                "enum('a\\\\b','it''s') CHARACTER SET latin1 COLLATE latin1_swedish_ci"),
            noted(text("lacking"), "varchar(5) CHARACTER SET utf8mb4 COLLATE utf8mb4_nowhere_ci"),
            noted(text("forged"), "int, injected int"),
            noted(ColumnType.BINARY.field("spot", true), "point"));
    BigDecimal most = new BigDecimal("18446744073709551615");
    byte[] point = HexFormat.of().parseHex("000000000101000000000000000000f03f0000000000000040");
    load(
            resource,
            row(
                1,
                most,
                most,
                (short) 2,
                Special.ZERO_DATE,
                Special.ZERO_DATE,
                "2021-02-31 01:02:03",
                "a\\b",
                "é ",
                "x",
                point))
        .run();
    assertThat(
            to.sql(
                "select big, bits + 0, tiny, day, at, odd, pick + 0, lacking, st_astext(spot) from t"))
        .isEqualTo(
            "%s\t%<s\t2\t0000-00-00\t0000-00-00 00:00:00.000\t2021-02-31 01:02:03\t1\té \tPOINT(1 2)"
                .formatted(most));
    assertThat(to.sql("show create table t"))
        .containsPattern("`big` bigint(\\(20\\))? unsigned")
        .contains("`bits` bit(64)", "`at` timestamp(3) NOT NULL,", "`forged` longtext", "latin1")
        .containsPattern("utf8mb4_(nopad|0900)_bin")
        .doesNotContain("injected");
  }

  @Test
  void nullAndZeroStayWhatTheyAre() {
    to.sql(
        "create table t (id int auto_increment primary key, v int default 5, w int default 6, g int as (v + 1))");
    Resource resource =
        table("t", ColumnType.INT32.field("v", true), ColumnType.INT32.field("g", true));
    load(resource, row(0, null, 9), row(7, 1, 9)).run();
    assertThat(to.sql("insert into t () values (); select * from t order by id"))
        .isEqualTo("0\tNULL\t6\tNULL\n7\t1\t6\t2\n8\t5\t6\t6");
    Resource nullable = Resource.of("t", ColumnType.INT32.field("id", true));
    assertThat(refused(load(nullable, row((Object) null)).write(WriteMode.APPEND)::run))
        .hasMessageContainingAll("row 1", "\"id\"", "is NULL");
  }

  @Test
  void theFirstBadRowIsNamedAndNothingIsLeft() {
    Resource resource = table("t", FieldNote.MAX_LENGTH.on(text("v"), "2"));
    assertThat(refused(load(resource, row(1, "a"), row(2, "long"), row(3, "c"))::run))
        .hasMessageContainingAll("id=2", "column 'v'");
    assertThat(
            refused(load(table("t", ColumnType.FLOAT64.field("v", true)), row(4, Double.NaN))::run))
        .hasMessageContainingAll("id=4", "NaN");
    assertThat(to.sql("show tables")).isEmpty();
  }

  @Test
  void manyBatchesOfAwkwardTextArriveFromSeveralThreads() {
    String awkward = "'\"\\N\t\n\r\0\032😀\\";
    List<?>[] rows =
        IntStream.range(0, 6_000)
            .mapToObj(i -> row(i, awkward.repeat(i % 90)))
            .toArray(List<?>[]::new);
    load(table("t", text("v")), rows).batchRows(2_500).parallelism(3).run();
    assertThat(
            to.sql(
                "select count(*) from t where cast(v as binary) = repeat(x'%s', id %% 90)"
                    .formatted(HexFormat.of().formatHex(awkward.getBytes(UTF_8)))))
        .isEqualTo("6000");
  }
}
