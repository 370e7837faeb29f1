package dev.outfall.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.User;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Does what a refusal or a warning says, and looks at what the destination then holds. */
class AdviceTest extends CommandCase {
  private static final String ID = "0f8fad5b-d9cb-469f-a165-70867728950e";

  static Stream<Arguments> files() {
    return Stream.of(
        arguments("t.csv", "a\ncafé\n", "encoding=windows-1252", "café"),
        arguments("t.csv", "a,b\n1,x\n2\n", "short-rows=pad", "1|x\n2|"),
        arguments(
            "t.csv", "a,b\n1,\"say \\\"hi\\\" now\"\n", "escape=backslash", "1|say \"hi\" now"),
        arguments("t.tsv", "a\tb\n1\t\"Open\n2\t12\"\n", "quote=none", "1|\"Open\n2|12\""),
        arguments("t.csv", "a,b\n1,03/04/2024\n", "date-order=dmy", "1|2024-04-03"),
        arguments("t.csv", "a;b\n1;1.200\n", "decimal=comma", "1|1200"),
        arguments("t.csv", "a,b\n1,31/12/2024\n", "types=b:text", "1|31/12/2024"),
        arguments("t.csv", "1,2\n3,4\n", "header=false", "1|2\n3|4"),
        arguments("t.csv", "a,b\nx,1\ny,2\nz,3\nTotal,6\n", "skip-footer=1", "x|1\ny|2\nz|3"),
        arguments("t.csv", "a,b\nkg,m\n1,2\n3,4\n5,6\n7,8\n", "skip-rows=1", "1|2\n3|4\n5|6\n7|8"),
        arguments("t.json", "{\"data\":[{\"a\":1},{\"a\":2}]}", "records=data", "1\n2"),
        arguments("t.json", "{\"data\":[{\"a\":1}]}", "types=data:json", "[{\"a\":1}]"),
        arguments("t.ndjson", "a,b\n1,2\n", "format=csv", "1|2"));
  }

  @ParameterizedTest(name = "{2}")
  @MethodSource("files")
  void theOptionThatIsAdvisedForAFileReadsIt(String name, String text, String option, String rows)
      throws Exception {
    Files.writeString(folder.resolve(name), text, StandardCharsets.ISO_8859_1);

    assertThat(outfall("run", name, "sqlite:first.db").err()).contains(option);
    succeeds(List.of("run", name, "sqlite:t.db", "--source-option", option));

    assertThat(sql("t.db", "SELECT * FROM t")).isEqualTo(rows);
  }

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          --table t;                                  --write append;         t;   1|old 1|a 2|b
          --table t;                                  --write replace;        t;   1|a 2|b
          --table v* --into u;                        --table view;           u;   1|a
          --table _t* --into u;                       --table _t_gho;         u;   9|z
          --table t --into t_{v} --write replace;     --per-destination;      t_b; 2|b
          """)
  void theFlagThatIsAdvisedLetsTheRunGoThrough(
      String flags, String advice, String table, String rows) throws Exception {
    sql(
        "from.db",
        """
        CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b');
        CREATE VIEW view AS SELECT * FROM t WHERE id = 1;
        CREATE TABLE _t_gho (id INTEGER, v TEXT); INSERT INTO _t_gho VALUES (9, 'z');""");
    sql("to.db", "CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'old')");
    String run = "run sqlite:from.db sqlite:to.db ";
    // A name takes the place of the wildcard.
    String kept = advice.startsWith("--table") ? flags.replaceFirst("--table \\S+ ", "") : flags;

    follows(List.of((run + flags).split(" ")), advice, List.of((run + kept).split(" ")));

    assertThat(sql("to.db", "SELECT * FROM " + table)).isEqualTo(rows.replace(' ', '\n'));
  }

  @ParameterizedTest(name = "{0} into {2}")
  @CsvSource(
      delimiter = ';',
      value = {
        "bytea; \\x0f8fad5bd9cb469fa16570867728950e; uuid; uuid; " + ID,
        "bytea; \\x6869; text; text; aGk=",
        "uuid; " + ID + "; bytea; binary; \\x0f8fad5bd9cb469fa16570867728950e",
        "text; aGk=; bytea; binary; \\x6869",
        "text; 2024-01-02T03:00:00+02:00; timestamp; instant; 2024-01-02 01:00:00",
        "float8; 0.1; real; float32; 0.1"
      })
  void theCastThatIsAdvisedStoresTheValue(
      String type, String value, String column, String cast, String stored) throws Exception {
    Database from = Database.on(PostgresServer.shared());
    Database to = Database.on(PostgresServer.shared());
    from.sql("CREATE TABLE t AS SELECT '%s'::%s AS v".formatted(value, type));
    to.sql("CREATE TABLE t (v %s)".formatted(column));
    List<String> run = List.of("run", from.address(), to.address());

    follows(run, "--cast v=" + cast, run);

    assertThat(to.sql("TABLE t")).isEqualTo(stored);
  }

  @Test
  void aResetOfChangeCaptureSaysThatTheNextRunReplacesTheRowsAndItDoes() throws Exception {
    Database from = Database.Kind.POSTGRESQL.create(folder, User.REPLICATOR);
    from.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    List<String> run = List.of("run", from.address(), "sqlite:t.db", "--read", "cdc");
    succeeds(run);
    sql("t.db", "INSERT INTO t VALUES (2)");

    assertThat(
            outfall("reset", from.address(), "sqlite:t.db", "--read", "cdc", "--table", "t").out())
        .contains("a new snapshot, which replaces the rows at the destination");
    succeeds(run);

    assertThat(sql("t.db", "SELECT id FROM t")).isEqualTo("1");
  }

  /** Each mended command has a place of its own, which is then read back. */
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          from.db out/;                              Write sqlite: before;  sqlite:from.db out/
          t.csv out;                                 in / for a folder;     t.csv out/
          t.csv out.db;                              write sqlite: before;  t.csv sqlite:out.db
          t.csv sqlite:out.db --write upsert;        with --key;            t.csv sqlite:out.db --write upsert --key id
          t.csv out/ --write upsert --key id;        Use --write append;    t.csv out/ --write append
          t.csv out.parquet.gz;                      option compression;    t.csv out.parquet --sink-option compression=gzip
          t.csv out/ --where v<>x;                   in single quotes;      t.csv out/ --where v<>'x'
          t.csv out/ --max-rejected 3;               --skip-bad-rows;       t.csv out/ --max-rejected 3 --skip-bad-rows
          t.csv out/ --dead-letter bad.csv;          ends in .ndjson;       t.csv out/ --dead-letter bad.ndjson
          t.txt out/;                                option format;         t.txt out/ --source-option format=csv
          sqlite:from.db out/ --read cdc;            --read full;           sqlite:from.db out/ --read full
          sqlite:from.db out/ --read incremental;    --cursor COLUMN;       sqlite:from.db out/ --read incremental --cursor id
          sqlite:from.db out/ --cursor id;           --read incremental;    sqlite:from.db out/ --cursor id --read incremental
          t.csv out.csv --read incremental;          such as out/;          t.csv out/ --read incremental
          """)
  void aCommandThatIsMendedAsAdvisedCopiesTheRows(String refused, String advice, String mended)
      throws Exception {
    file("t.csv", "id,v\n1,a\n");
    file("t.txt", "id,v\n1,a\n");
    sql("from.db", "CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a')");

    Result first = outfall(("run " + refused).split(" "));
    assertThat(first.exitCode()).isNotZero();
    assertThat(first.err()).contains(advice);
    List<String> again = List.of(("run " + mended).split(" "));
    succeeds(again);

    assertThat(outfall("run", again.get(2), "-").out()).isEqualTo("{\"id\":1,\"v\":\"a\"}\n");
  }

  @Test
  void aWorkbookThatCannotBeAppendedToAdvisesAFullRead() throws Exception {
    file("t.csv", "id\n1\n");
    List<String> run = List.of("run", "t.csv", "t.xlsx");

    follows(List.of("run", "t.csv", "t.xlsx", "--read", "incremental"), "--read full", run);

    assertThat(outfall("run", "t.xlsx", "-").out()).isEqualTo("{\"id\":1}\n");
  }

  @Test
  void aMissingCursorIsNotTakenForAMisspeltOne() throws Exception {
    sql("t.db", "CREATE TABLE t (id INTEGER, v TEXT)");

    assertThat(outfall("run", "sqlite:t.db", "-", "--read", "incremental").err())
        .contains("--cursor COLUMN")
        .doesNotContain("Did you mean");
  }

  @Test
  void aCastOfARenamedColumnIsLedToItsOldName() throws Exception {
    file("t.csv", "id\n1\n");

    assertThat(outfall("run", "t.csv", "-", "--rename", "id=n", "--cast", "n=text").err())
        .contains("Write its old name, id.");
    assertThat(outfall("run", "t.csv", "-", "--rename", "id=n", "--cast", "id=text").out())
        .isEqualTo("{\"n\":\"1\"}\n");
  }

  private void follows(List<String> refused, String advice, List<String> again) throws Exception {
    Result first = outfall(refused.toArray(String[]::new));
    assertThat(first.exitCode()).isNotZero();
    assertThat(first.err()).contains(advice);
    List<String> advised = new ArrayList<>(again);
    advised.addAll(List.of(advice.split(" ")));
    succeeds(advised);
  }

  private void succeeds(List<String> command) throws Exception {
    Result result = outfall(command.toArray(String[]::new));
    assertThat(result.exitCode()).as(result.err()).isZero();
  }
}
