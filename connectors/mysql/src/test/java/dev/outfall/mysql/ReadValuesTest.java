package dev.outfall.mysql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.fixtures.User;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each value is read by snapshot and by the log, and both are compared with what it should be. */
class ReadValuesTest extends SourceCase {

  /** Has pairs of a value as SQL and the text that it must arrive as. */
  private record Case(String type, List<String> pairs) {}

  private static Case of(String type, String... pairs) {
    return new Case(type, List.of(pairs));
  }

  private static Case plain(String type, String... values) {
    return new Case(type, Stream.of(values).flatMap(v -> Stream.of("'" + v + "'", v)).toList());
  }

  @Test
  void numbersAndTimesArriveUnchanged() {
    String wide = "9".repeat(35) + "." + "0".repeat(29) + "1";
    assertArrive(
        plain("tinyint(1)", "2", "-128", "127"),
        plain("tinyint unsigned", "255", "0"),
        plain("year", "1901", "2155"),
        of("year", "0", "0"),
        plain("smallint", "-32768"),
        plain("smallint unsigned", "65535"),
        plain("float", "1.5"),
        plain("mediumint", "-8388608", "8388607"),
        plain("mediumint unsigned", "16777215"),
        plain("int", "-2147483648"),
        plain("int(8) zerofill", "4294967295", "7"),
        plain("bigint", "-9223372036854775808", "9223372036854775807"),
        plain("bigint unsigned", "18446744073709551615", "9223372036854775808", "0"),
        plain("decimal(20,2)", "-123456789012345678.91", "0.05", "-0.05", "0.00"),
        plain("decimal(20,2) zerofill", "12.50"),
        plain("decimal(18,0)", "-999999999999999999", "1000000000", "0"),
        plain("decimal(18,11)", "-1234567.89012345678", "0.00000000001"),
        plain("decimal(18,18)", "-0.123456789012345678"),
        plain("decimal(12,2)", "9999999999.99", "-0.05"),
        plain("decimal(30,30)", "0." + "9".repeat(30), "-0." + "0".repeat(29) + "1"),
        plain("decimal(65,30)", wide, "-" + wide, "0." + "0".repeat(30)),
        plain("decimal(27,0)", "-1000000000", "999999999999999999999999999"),
        of("bit(1)", "1", "1", "0", "0"),
        of("bit(11)", "b'10000000001'", "1025"),
        of("bit(64)", "~0", "18446744073709551615"),
        plain("date", "1000-01-01", "9999-12-31", "2024-02-29", "0001-01-01"),
        plain("time", "838:59:59", "-838:59:59", "00:00:00", "24:00:00", "-00:00:01"),
        plain("time(1)", "-00:00:00.1", "-12:00:01.9", "100:00:00.5"),
        plain("time(4)", "-00:00:00.0001", "-01:00:00.9999", "23:59:59.0000"),
        plain("time(6)", "-00:00:00.000001", "-838:59:58.999999", "00:00:00.000001"));
  }

  @Test
  void aTimestampIsAnInstantAndADatetimeIsNotWhateverTheZones() {
    from.sql(
        "create table t (id int primary key, wall datetime(6), moment timestamp(3) null, old datetime(2))");
    afterSnapshot(
        this::capture,
        """
        set time_zone = '+05:30';
        insert into t values (1, '2024-03-10 02:30:00.000001', '2024-03-10 08:00:00.125', '1000-01-01 00:00:00.5'),
          (2, '9999-12-31 23:59:59.999999', '1970-01-01 05:30:01', null)""");
    copy(from.address(), "full.db").run();
    assertThat(copied("select * from t").replace('T', ' '))
        .isEqualTo(read("full.db", "select * from t").replace('T', ' '))
        .contains("2024-03-10 02:30:00.000001\t2024-03-10 02:30:00.125", "1000-01-01 00:00:00.5")
        .contains("9999-12-31 23:59:59.999999\t1970-01-01 00:00:01");
  }

  @Test
  void floatsKeepEveryBit() {
    from.sql("create table t (id int primary key, f float, d double)");
    afterSnapshot(
        this::capture,
        "insert into t values (1, 16777215, 0.1e0 + 0.2e0), (2, 1.00000011920928955, 4.9e-324)");
    copy(from.address(), "full.db").run();
    String exact =
        "select count(*) from t where (f, d) in (values (16777215.0, 0.1 + 0.2), (1 + 1.0 / 8388608, ieee754(1, -1074)))";
    assertThat(List.of(copied(exact), read("full.db", exact))).containsOnly("2");
  }

  @Test
  void labelsThatTheCatalogHidesNeedALogThatHasThem() {
    from.sql("create table e (v enum('?'))");
    assertThat(refused(capture())).hasMessageContaining("binlog_row_metadata = 'FULL'");
    from.sql("drop table e");
    logNames(true);

    assertArrive(plain("enum('a', '😁') collate utf8mb4_bin", "😁"));
  }

  @Test
  void textAndBytesArriveUnchanged() {

    String many = IntStream.range(0, 300).mapToObj(i -> "'l" + i + "'").collect(joining(","));
    String members = IntStream.range(0, 64).mapToObj(i -> "'m" + i + "'").collect(joining(","));
    assertArrive(
        plain("char(5)", "a", "", "é😀"),
        plain("char(255)", "ü".repeat(255)),
        plain("varchar(10)", "a  x", "😀"),
        plain("varchar(300) character set latin1", "Grüße €"),
        of("geometry", "point(1, 2)", "000000000101000000000000000000F03F0000000000000040"),
        plain("tinytext character set cp1251", "Привет"),
        plain("mediumtext", "x".repeat(70_000)),
        plain("char(4) character set utf16", "😀a"),
        plain("char(4) character set ucs2", "é"),
        plain("text character set utf32", "\uFEFFa😀"),
        plain("varchar(9) character set utf16le", "\uFEFF😀"),
        plain("enum('a', 'b,c', 'é')", "b,c", "é"),
        of("enum('it''s', 'x')", "'it''s'", "it's"),
        plain("enum('ä', 'ö') character set latin1", "ö"),
        plain("enum('ä', 'ö') character set utf16", "ö"),
        plain("enum(" + many + ")", "l299"),
        plain("set('a', 'b', 'ç')", "", "a,ç"),
        plain("set(" + members + ")", "m0,m63"),
        of("binary(4)", "x'0100'", "01000000", "''", "00000000"),
        of("varbinary(300)", "x'00ff20'", "00FF20"),
        of("longblob", "x'00'", "00"));
  }

  @Test
  void theTypesOfOneServerAloneArriveToo() {
    if (mysql("8")) {
      assertArrive(plain("varchar(3) character set latin1", "é"));
    } else if (mysql()) {
      assertArrive(
          of("vector(2)", "string_to_vector('[1,2]')", "0000803F00000040"),
          plain("varchar(3) character set latin1", "é"));
    } else {
      assertArrive(
          plain(
              "uuid",
              "123e4567-e89b-12d3-a456-426655440000",
              "00112233-4455-4677-8899-aabbccdd0000"),
          plain("inet4", "10.0.0.0"),
          plain(
              "inet6",
              "::",
              "::1",
              "::1.2.3.4",
              "::ffff:1.2.3.4",
              "1::",
              "1:2:3:4:5:6:7:8",
              "1::3:4:5:6:7:8",
              "1:0:0:4::8"),
          plain("json", "{\"b\":1,  \"a\": 1.50}"),
          plain("text unique", "with a hidden hash"));
    }
  }

  @Test
  void generatedAndInvisibleColumnsArrive() {
    from.sql(
        """
        create table t (id int primary key, a int, v int as (a + 1) virtual, s int as (a * 2) stored,
          hidden int invisible default 9);
        insert into t (id, a) values (1, 1);"""
            + (mysql() ? "create index f on t ((a + 5))" : ""));
    afterSnapshot(
        this::capture, "insert into t (id, a) values (2, 5); update t set a = 7 where id = 1");
    assertSame("select id, a, v, s, hidden from t order by id");
  }

  @Test
  void everyCharacterOfEveryCharacterSetArrivesAsTheServerReadsIt() {
    // Each set's column gets those of these characters that the set has.
    String sample =
        IntStream.concat(
                    IntStream.range(0x21, 0x2700),
                    IntStream.range(0x3000, 0xd7a4).filter(c -> c % 23 == 0))
                .filter(c -> c != '\'' && c != '\\' && c != '?')
                .mapToObj(Character::toString)
                .collect(joining())
            + "ｱﾝ😀";
    List<String> sets =
        from.sql(
                "select character_set_name from information_schema.character_sets where character_set_name <> 'binary'")
            .lines()
            .toList();
    assertThat(sets).hasSizeGreaterThan(38);
    from.sql(
        sets.stream()
            .map(set -> "%1$s_ text character set %1$s".formatted(set))
            .collect(joining(", ", "create table t (id int primary key, ", ")")));
    afterSnapshot(
        this::capture,
        "set sql_mode = ''; set @all = '"
            + sample
            + "';"
            + sets.stream()
                .map(set -> "convert(@all using " + set + ")")
                .collect(joining(", ", "insert into t values (1, ", ")")));
    copy(from.address(), "full.db").run();
    String expected = from.sql(hexes(sets, "hex(convert(%s_ using utf8mb4))"));
    assertThat(copied(hexes(sets, "hex(%s_)"))).isEqualTo(expected);
    assertThat(read("full.db", hexes(sets, "hex(%s_)"))).isEqualTo(expected);
  }

  @Test
  void jsonIsSpelledAsTheServerSpellsIt() {
    Random random = new Random(7);
    List<String> values = new ArrayList<>();
    for (int i = 0; i < 40; i++) {
      double any = Double.longBitsToDouble(random.nextLong() & 0xffef_ffff_ffff_ffffL);
      values.add(
          "'[%s, %s, 1e%d, %s]'"
              .formatted(
                  any,
                  random.nextDouble() * Math.pow(10, i - 20),
                  i - 20,
                  Math.scalb(1.0, 50 * i - 1000)));
    }
    values.addAll(
        List.of(
            "'null'",
            "'true'",
            "'-0.0'",
            "'\"text\"'",
            "'{}'",
            "'[]'",
            "'[1, -32768, 65535, -2147483649, 4294967295, 18446744073709551615, 2e23, 5e-324, 100.0]'",
            "json_object('é', json_array(null, false, json_object('', 'a\\n\\t\\0\\Z\"\\\\/😀')), 'a', 1)",
            "json_array(repeat('x', 70000), 70000, -70000, true, json_object('k', repeat('y', 70000)))",
            "json_array(1.50, -0.001, date '2024-01-31', time '-100:00:00.5', timestamp '2024-01-31 01:02:03')"));
    if (mysql()) {
      values.add("json_array(x'00ff', cast(repeat('z', 200) as binary))");
    }
    from.sql("create table t (id int auto_increment primary key, j json)");
    afterSnapshot(
        this::capture, values.stream().collect(joining("), (", "insert into t (j) values (", ")")));
    copy(from.address(), "full.db").run();
    String expected = from.sql("select hex(convert(j using utf8mb4)) from t order by id");
    assertThat(unhex(copied("select hex(j) from t order by id"))).isEqualTo(unhex(expected));
    assertThat(read("full.db", "select hex(j) from t order by id")).isEqualTo(expected);
  }

  @Test
  void aZeroDateIsRefusedByNameUnlessAnOptionMakesItNullOrText() {
    from.sql("create table t (id int primary key, d date not null, w datetime, m timestamp null)");
    Supplier<Pipeline> nulls =
        () ->
            copy(from.as(User.REPLICATOR).address(), "nulls.db")
                .read(ReadMode.CDC)
                .sourceOption("zero-dates", "null");
    Supplier<Pipeline> texts =
        () ->
            copy(from.as(User.REPLICATOR).address(), "texts.db")
                .read(ReadMode.CDC)
                .sourceOption("as-text", "d,w,t.m");
    Stream.of(capture(), nulls.get(), texts.get()).forEach(Pipeline::run);
    from.sql("set sql_mode = ''; insert into t values (1, '0000-00-00', 0, 0)");
    assertThat(refused(capture()))
        .hasMessageContainingAll("\"d\" is 0000-00-00", "zero-dates=null");
    assertThat(refused(copy(from.address(), "full.db")))
        .hasMessageContaining("\"d\" is 0000-00-00");

    from.sql(
        "set sql_mode = 'ALLOW_INVALID_DATES'; insert into t values (2, '2024-00-15', '2023-02-30 01:02:03', '2024-01-01')");
    assertThat(refused(copy(from.address(), "full.db").where("id = 2")))
        .hasMessageContainingAll("\"d\" holds a day", "as-text=d");
    nulls.get().run();
    texts.get().run();
    copy(from.address(), "full.db").sourceOption("as-text", "d,w,m").run();
    assertThat(read("nulls.db", "select d, w, m is null from t"))
        .isEqualTo("NULL\tNULL\t1\nNULL\tNULL\t0");
    assertThat(List.of(read("texts.db", "select * from t"), read("full.db", "select * from t")))
        .containsOnly(from.sql("select * from t"));
  }

  @Test
  void aRowThatCannotBeReadBecomesADeadLetter() throws IOException {
    from.sql(
        """
        set sql_mode = ''; create table t (id int primary key, d date, s varchar(3) character set cp1250);
        insert into t values (1, '2024-00-15', 'a'), (2, '2024-01-15', 'b'), (3, null, _cp1250 x'81')""");
    Path letters = folder.resolve("bad.ndjson");
    copy().deadLetter(letters.toString()).run();
    assertThat(copied("select id from t")).isEqualTo("2");
    assertThat(Files.readString(letters)).contains("\"2024-00-15\"", "no text in cp1250", "x81");
  }

  @Test
  void aValueLargerThanAPacketArrives() {
    from.sql(
        "set global max_allowed_packet = 64 * 1024 * 1024; create table t (id int primary key, v longtext)");
    afterSnapshot(this::capture, "insert into t values (1, concat(repeat('ab', 9000000), 'z'))");
    copy(from.address(), "full.db").run();
    String shape = "select length(v), substr(v, 17999999) from t";
    assertThat(List.of(copied(shape), read("full.db", shape))).containsOnly("18000001\tabz");
  }

  private static String hexes(List<String> sets, String form) {
    return sets.stream().map(form::formatted).collect(joining(", ", "select ", " from t"));
  }

  private static List<String> unhex(String lines) {
    return lines.lines().map(line -> new String(HexFormat.of().parseHex(line), UTF_8)).toList();
  }

  private void assertArrive(Case... cases) {
    StringJoiner columns = new StringJoiner(", ", "create table t (id int primary key, ", ")");
    StringBuilder inserts = new StringBuilder();
    StringBuilder selects = new StringBuilder();
    List<String> expected = new ArrayList<>();
    for (int c = 0; c < cases.length; c++) {
      columns.add("c" + c + " " + cases[c].type());
      for (int i = 0; i < cases[c].pairs().size(); i += 2) {
        inserts.append(
            "insert into t (id, c%d) values (%d, %s);"
                .formatted(c, expected.size(), cases[c].pairs().get(i)));
        String shown =
            cases[c].type().equals("uuid")
                ? "c%1$d"
                : "iif(typeof(c%1$d) = 'blob', hex(c%1$d), c%1$d)";
        selects.append(
            ("select 'c%1$d=' || " + shown + " from t where id = %2$d;")
                .formatted(c, expected.size()));
        expected.add("c" + c + "=" + cases[c].pairs().get(i + 1));
      }
    }
    from.sql(columns.toString());
    afterSnapshot(this::capture, inserts.toString());
    copy(from.address(), "full.db").run();
    assertThat(read("full.db", selects.toString()).lines())
        .as("by snapshot")
        .containsExactlyElementsOf(expected);
    assertThat(copied(selects.toString()).lines())
        .as("by the log")
        .containsExactlyElementsOf(expected);
    assertThat(warnings).isEmpty();
  }
}
