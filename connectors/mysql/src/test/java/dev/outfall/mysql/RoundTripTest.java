package dev.outfall.mysql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Verification;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Database;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.fixtures.User;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The source feeds the sink, and the stock clients compare the two ends. */
class RoundTripTest {
  private static final String HEX = "hex(%s)";
  private static final String NUMBER = "%s + 0";
  private static final String PLAIN = "%s";

  /**
   * A column, and its values as SQL.
   *
   * @param shown the expression that prints all of a value
   */
  private record Case(String type, String shown, List<String> values) {
    String value(int row) {
      return row < values.size() ? values.get(row) : "null";
    }
  }

  private static final List<Case> CASES =
      List.of(
          of("tinyint(1)", PLAIN, "2", "-128"),
          of("tinyint unsigned", PLAIN, "255"),
          of("mediumint", PLAIN, "-8388608"),
          of("int(8) zerofill", NUMBER, "7", "4294967295"),
          of("bigint", PLAIN, "-9223372036854775808"),
          of("bigint unsigned", PLAIN, "18446744073709551615", "0"),
          of("decimal(65,30)", PLAIN, "9".repeat(35) + "." + "0".repeat(29) + "1", "-0.5"),
          of("decimal(10,2) unsigned", PLAIN, "1.5"),
          of("float", "cast(%s as double)", "1.1", "1e-45", "16777215"),
          of("float(7,2)", "cast(%s as double)", "12345.67"),
          of("double", PLAIN, "0.1e0 + 0.2e0", "5e-324", "-1.7976931348623157e308"),
          of("bit(1)", NUMBER, "1", "0"),
          of("bit(64)", HEX, "~0", "1025"),
          of("year", NUMBER, "0", "1901", "2155"),
          of("date", PLAIN, "'0000-00-00'", "'1582-10-10'", "'9999-12-31'"),
          of("datetime(6)", PLAIN, "0", "'2024-03-10 02:30:00.000001'", "'0001-01-01'"),
          of("timestamp(3)", PLAIN, "0", "'1970-01-01 05:30:01'", "'2038-01-19 08:44:07.999'"),
          of("time", PLAIN, "'838:59:59'", "'-838:59:59'", "'24:00:00'"),
          of("time(6)", PLAIN, "'-00:00:00.000001'", "'100:00:00.5'"),
          of("char(5)", HEX, "''", "' é😀'"),
          of("varchar(9)", HEX, "'a '", "'\\\\N'", "'\\t\\n\\r\\0\\\\'''"),
          of("varchar(9) character set latin1", HEX, "'Grüße €'", "x'8190'"),
          of("varchar(9) character set sjis", HEX, "'表ソ'"),
          of("varchar(9) character set gbk", HEX, "'中文'"),
          of("char(4) character set utf16", HEX, "'😀a'"),
          of("tinytext character set cp1251", HEX, "'Привет'"),
          of("mediumtext", "crc32(%s)", "repeat('é', 40000)"),
          of("enum('b,c', 'it''s', '\\\\', '')", HEX, "1", "2", "3", "4"),
          of("enum('2', '1') character set latin1", NUMBER, "'1'", "'2'"),
          of("enum('why?', '😁') collate utf8mb4_bin", HEX, "1", "2"),
          of("set('z', 'a', 'ç')", NUMBER, "''", "'z,ç'"),
          of("set('', 'a')", PLAIN, "3"),
          of("binary(4)", HEX, "x'0100'", "''"),
          of("varbinary(9)", HEX, "x'00ff5c0a'", "''"),
          of("blob", HEX, "x'ff'"),
          of("json", PLAIN, "'{\"a\": [1.5, null, \"é😀\"]}'", "'null'", "'[5e-324]'"),
          of("geometry", HEX, "st_geomfromtext('POINT(10 20)', 4326)"),
          of("polygon", HEX, "st_geomfromtext('POLYGON((0 0,1 1,1 0,0 0))')"));

  private Database from;
  private Database to;

  @ParameterizedTest
  @CsvSource({"MYSQL,MYSQL", "MYSQL,MARIADB", "MARIADB,MYSQL", "MARIADB,MARIADB"})
  void everyTypeArrivesUnchangedBySnapshotAndByTheLog(Flavour source, Flavour destination) {
    connect(source, destination);
    String columns = each(i -> "c" + i + " " + CASES.get(i).type() + " null");
    String shown = each(i -> CASES.get(i).shown().formatted("c" + i));
    String rows =
        "select id, %1$s from keyed order by id; select id, %1$s from keyless order by id"
            .formatted(shown);
    from.sql(
        "create table keyed (id int primary key, %1$s); create table keyless (id int, %1$s);"
                .formatted(columns)
            + inserts(0));
    capture().run();
    assertSame(rows);

    // Without a key, an update must find its row by every value that the snapshot wrote.
    from.sql(
        inserts(10)
            + "update keyed set c0 = 3 where id < 10; update keyless set id = id + 20 where id < 10");
    capture().run();
    assertSame(rows);
    assertThat(capture().verify().isSame()).isTrue();

    to.sql("update keyed set c5 = c5 - 1 where id = 10");
    Verification found = capture().verify();
    assertThat(List.of(found.missing(), found.extra(), found.changed()))
        .containsExactly(0L, 0L, 1L);
  }

  @ParameterizedTest
  @CsvSource({"MYSQL,MARIADB", "MARIADB,MYSQL"})
  void columnsThatAreWidenedBetweenRunsAreFollowed(Flavour source, Flavour destination) {
    connect(source, destination);
    from.sql(
        """
        create table t (id int primary key, e enum('x', 'y'), s set('p'), n tinyint, u int, w int,
          v varchar(3) character set latin1, x tinytext, b bit(3), y blob,
          q enum('why?'));
        insert into t values (1, 'y', 'p', -1, 1, 1, 'é', 'a', 5, 'a', 1)""");
    capture().run();
    from.sql(
        """
        alter table t modify e enum('x', 'y', 'z'), modify s set('p', 'q'), modify n smallint,
          modify u int unsigned, modify w bigint unsigned, modify v text character set utf8mb4,
          modify id bigint, modify x text, modify b bit(9), modify y mediumblob;
        insert into t values (2, 'z', 'p,q', 300, 4294967295, ~0, 'four😀', repeat('a', 300), 300,
          repeat('a', 70000), 1)""");
    assertThat(capture().run().rowsRead()).isEqualTo(1);
    String rows = "select id, e, s, n, u, w, v, x, b + 0, length(y), q from t order by id";
    assertSame(rows);

    // The server clamps what no longer fits, and logs none of that.
    from.sql("set sql_mode = ''; alter table t modify n int unsigned");
    capture().run();
    assertSame(rows);

    from.sql("alter table t modify s varchar(3); update t set s = 'new' where id = 1");
    capture().run();
    assertSame(rows);

    from.sql("alter table t modify q enum('why?', '😁'); insert into t (id, q) values (3, 2)");
    capture().run();
    assertSame(rows);
  }

  @Test
  void textAndBytesTakeEachOthersPlaceOnlyByACast() {
    connect(Flavour.MARIADB, Flavour.MARIADB);
    from.sql(
        "create table t (v text, b blob, u uuid); insert into t values ('AP8=', x'00ff', uuid())");
    to.sql("create table t (v blob, b text, u binary(16))");

    assertThatThrownBy(copy().cast("b", "text")::run).hasMessageContaining("--cast v=binary");
    assertThatThrownBy(copy().cast("v", "binary")::run).hasMessageContaining("--cast b=text");
    Pipeline both = copy().cast("v", "binary").cast("b", "text");
    both.run();

    assertThat(to.sql("select hex(v), b, lower(hex(u)) from t"))
        .isEqualTo(from.sql("select '00FF', 'AP8=', replace(u, '-', '') from t"));
    assertThat(both.verify().isSame()).isTrue();
    to.sql("update t set v = 'AP8='");
    assertThat(copy().verify().isSame()).isFalse();
  }

  @Test
  void aKeyThatChangesOnlyInCaseLeavesItsOldRowMarked() {
    connect(Flavour.MARIADB, Flavour.MARIADB);
    from.sql(
        "create table t (k varchar(9) collate utf8mb4_general_ci primary key); insert into t values ('a')");
    capture().softDelete().run();

    from.sql("update t set k = 'A'");
    capture().softDelete().run();

    assertThat(to.sql("select k, _deleted_at is null from t order by k").lines())
        .containsExactly("A\t1", "a\t0");
  }

  @Test
  void daysOfNoCalendarThatTravelAsTextAreVerified() {
    connect(Flavour.MARIADB, Flavour.MARIADB);
    from.sql(
        "create table t (id int primary key, d datetime); insert into t values (1, '2024-00-15')");
    copy().sourceOption("as-text", "d").run();
    assertSame("select d from t");
    assertThat(copy().sourceOption("as-text", "d").verify().isSame()).isTrue();
  }

  @Test
  void aDoubleWithPlacesTakesWhatItsTwinHolds() {
    connect(Flavour.MARIADB, Flavour.MYSQL);
    from.sql("create table t (d double(10,2)); insert into t values (1.14), (-0.1)");
    to.sql("create table t (d double(10,2))");

    copy().run();

    assertSame("select cast(d as double) from t order by 1");
  }

  @Test
  void verifyTellsDoublesApartThatMysqlPrintsAlike() {
    connect(Flavour.MYSQL, Flavour.MYSQL);
    String table = "create table t (id int primary key, d double); insert into t values (1, %s)";
    from.sql(table.formatted("-1.2345678901234568e-300"));
    to.sql(table.formatted("-1.2345678901234571e-300"));

    assertThat(copy().verify().changed()).isEqualTo(1);
  }

  @Test
  void verifyTellsValuesApartThatAreLargerThanAPacket() {
    connect(Flavour.MARIADB, Flavour.MARIADB);
    String table =
        "create table t (id int primary key, b longblob); insert into t values (1, repeat('%s', 1100000))";
    from.sql(table.formatted("a"));
    to.sql(table.formatted("b"));

    to.sql("set global max_allowed_packet = 1048576");
    try {
      assertThat(copy().verify().changed()).isEqualTo(1);
    } finally {
      to.sql("set global max_allowed_packet = default");
    }
  }

  @Test
  void twoSpellingsOfAUuidDoNotBecomeOneKey() {
    connect(Flavour.MARIADB, Flavour.MARIADB);
    from.sql(
        """
        create table t (id varchar(36) collate utf8mb4_bin primary key);
        insert into t values ('123e4567-e89b-12d3-a456-426655440000'), ('123E4567-E89B-12D3-A456-426655440000')""");
    to.sql("create table t (id uuid primary key)");

    assertThatThrownBy(copy().write(WriteMode.UPSERT).batchRows(1)::run)
        .hasMessageContaining("123E4567");
  }

  private void connect(Flavour source, Flavour destination) {
    from = MysqlServer.shared(source).newDatabase().as(User.READER);
    to = MysqlServer.shared(destination).newDatabase();
    from.sql("set global binlog_row_metadata = FULL");
  }

  private Pipeline copy() {
    return Pipeline.from(from.address()).to(to.address()).retryFor(Duration.ZERO);
  }

  private Pipeline capture() {
    return Pipeline.from(from.as(User.REPLICATOR).address())
        .to(to.address())
        .retryFor(Duration.ZERO)
        .read(ReadMode.CDC);
  }

  private void assertSame(String sql) {
    assertThat(to.sql(sql)).isNotEmpty().isEqualTo(from.sql(sql));
  }

  /** Has a row for each value of the longest case, and one of NULLs. */
  private static String inserts(int firstId) {
    int longest = CASES.stream().mapToInt(each -> each.values().size()).max().orElseThrow();
    String rows =
        IntStream.rangeClosed(0, longest)
            .mapToObj(
                row -> "(" + (firstId + row) + ", " + each(i -> CASES.get(i).value(row)) + ")")
            .collect(joining(", "));
    return "set sql_mode = 'STRICT_ALL_TABLES', time_zone = '+05:30';"
        + " insert into keyed values %1$s; insert into keyless values %1$s;".formatted(rows);
  }

  private static String each(Function<Integer, String> column) {
    return IntStream.range(0, CASES.size()).boxed().map(column).collect(joining(", "));
  }

  private static Case of(String type, String shown, String... values) {
    return new Case(type, shown, List.of(values));
  }
}
