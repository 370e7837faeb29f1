package dev.outfall.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Random statements at a source. Each value is a few digits, which all of its types take, and a
 * statement that the server refuses is part of the history like any other.
 */
abstract class History {
  static final List<String> TABLES = List.of("t", "u", "p");
  private static final List<String> NAMES = List.of("a", "b", "c", "d", "e");

  final Random random;
  private final UnaryOperator<String> source;
  private final List<String> told = new ArrayList<>();

  History(Random random, UnaryOperator<String> source) {
    this.random = random;
    this.source = source;
  }

  /** Makes the tables, each with an id. p has two partitions. */
  abstract String tables();

  abstract String schema();

  abstract String textType();

  abstract String type();

  /** Returns a statement that only this database has. */
  abstract String ownDdl(String table, String column);

  void begin() {
    run(tables());
    TABLES.forEach(table -> IntStream.range(0, 4).forEach(i -> insert(table)));
  }

  void goOn() {
    for (int left = 1 + random.nextInt(7); left > 0; left--) {
      String table = any(TABLES);
      List<String> columns = columns(table);
      String column = any(columns);
      String alter = "alter table " + table;
      switch (random.nextInt(20)) {
        case 0, 1, 2, 3 -> insert(table);
        case 4, 5 ->
            run(
                "update %s set %s = %s where %s %s"
                    .formatted(table, column, value(), columns.get(0), someIds()));
        case 6 -> run("delete from %s where %s %s".formatted(table, columns.get(0), someIds()));
        case 7 ->
            run(
                "update %s set %s = %2$s + 7 where %2$s %s"
                    .formatted(table, columns.get(0), someIds()));
        case 8 -> run(random.nextBoolean() ? "truncate " + table : "delete from " + table);
        case 9, 10 ->
            run(
                "%s add %s %s %s"
                    .formatted(
                        alter,
                        any(NAMES),
                        type(),
                        any("", "default " + value(), "not null default " + value())));
        case 11 -> drop(table, any(NAMES));
        case 12, 13 ->
            run(
                "%s rename column %s to %s"
                    .formatted(
                        alter,
                        column,
                        column.equals(columns.get(0)) ? any("id", "k") : any(NAMES)));
        default ->
            run(ownDdl(table, columns.size() > 1 ? any(columns.subList(1, columns.size())) : "a"));
      }
    }
  }

  /** Compares each table with what a client reads of its copy. */
  void assertHeldBy(String text, UnaryOperator<String> named, UnaryOperator<String> client) {
    String expected = source.apply(rows(textType(), table -> table));
    assertThat(client.apply(rows(text, named)).lines())
        .containsExactlyInAnyOrderElementsOf(expected.lines().toList());
  }

  @Override
  public String toString() {
    return String.join(";\n", told);
  }

  String value() {
    return "'" + (1 + random.nextInt(4)) + "'";
  }

  String any(String... choices) {
    return any(List.of(choices));
  }

  String any(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  List<String> columns(String table) {
    String sql =
        "select column_name from information_schema.columns where table_schema = %s and table_name = '%s' order by ordinal_position";
    return source.apply(sql.formatted(schema(), table)).lines().toList();
  }

  private String rows(String text, UnaryOperator<String> named) {
    return TABLES.stream()
        .map(
            table -> {
              Stream<String> values =
                  columns(table).stream()
                      .map(c -> "coalesce(cast(%s as %s), '-')".formatted(c, text));
              // SQLite may lack concat.
              String line =
                  text.equals("char")
                      ? values.collect(joining(", ", "concat_ws(' ', '" + table + "', ", ")"))
                      : values.collect(joining(" || ' ' || ", "'" + table + " ' || ", ""));
              return "select " + line + " from " + named.apply(table);
            })
        .collect(joining(" union all "));
  }

  private String someIds() {
    return "% 3 = " + random.nextInt(3);
  }

  /** A table that loses its key is rightly refused, so those columns stay. */
  private void drop(String table, String column) {
    String sql =
        "select column_name from information_schema.key_column_usage where table_schema = %s and table_name = '%s'";
    if (source.apply(sql.formatted(schema(), table)).lines().noneMatch(column::equals)) {
      run("alter table " + table + " drop column " + column);
    }
  }

  private void insert(String table) {
    String values =
        columns(table).stream().skip(1).map(column -> ", " + value()).collect(joining());
    run("insert into %s values (%s%s)".formatted(table, random.nextInt(30), values));
  }

  private void run(String sql) {
    try {
      told.add(sql + source.apply(sql));
    } catch (IllegalStateException refused) {
      told.add("refused: " + sql);
    }
  }

  static final class OfPostgres extends History {
    OfPostgres(Random random, UnaryOperator<String> source) {
      super(random, source);
    }

    @Override
    String tables() {
      return """
          create type digit as enum ('1', '2');
          create table t (id int primary key, a int, b text); create table u (id int primary key, a int);
          create table p (id int primary key, a int) partition by range (id);
          create table p0 partition of p for values from (0) to (10);
          create table p1 partition of p for values from (10) to (20)""";
    }

    @Override
    String schema() {
      return "'public'";
    }

    @Override
    String textType() {
      return "text";
    }

    @Override
    String type() {
      return any("int", "bigint", "smallint", "text", "varchar(5)", "digit");
    }

    @Override
    String ownDdl(String table, String column) {
      int part = random.nextInt(3);
      String bounds = " for values from (%s) to (%s)".formatted(10 * part, 10 * part + 10);
      String type = type();
      String publications =
          "do $$ declare p text; begin for p in select pubname from pg_publication loop execute format('%s', p); end loop; end $$;";
      return any(
          "alter table %s alter %s drop default, alter %2$s type %s using %2$s::text::%3$s"
              .formatted(table, column, type),
          "alter table %s alter %s drop default, alter %2$s type %s using %s"
              .formatted(table, column, type, value()),
          "alter table %s alter %s %s not null".formatted(table, column, any("set", "drop")),
          "alter type digit add value if not exists " + value(),
          "alter type digit rename value %s to %s".formatted(value(), value()),
          "vacuum full " + table,
          "create table p" + part + " partition of p" + bounds,
          "drop table p" + part,
          "truncate p" + part,
          "alter table p detach partition p%1$s; delete from p%1$s; alter table p attach partition p%1$s%2$s"
              .formatted(part, bounds),
          "alter table p%1$s set unlogged; delete from p%1$s where %2$s %% 2 = 0; alter table p%1$s set logged"
              .formatted(part, columns("p").get(0)),
          "begin; alter table t rename to x; alter table u rename to t; alter table x rename to u; commit",
          "do $$ begin execute (select format('alter table %1$s drop constraint %%I, add primary key (%2$s)', conname) from pg_constraint where conrelid = '%1$s'::regclass and contype = 'p'); end $$"
              .formatted(table, columns(table).get(0) + any("", ", " + column)),
          publications.formatted("alter publication %I set (publish = ''insert'')")
              + "delete from u",
          publications.formatted("drop publication %I") + "delete from u");
    }
  }

  static final class OfMysql extends History {
    OfMysql(Random random, UnaryOperator<String> source) {
      super(random, source);
    }

    @Override
    String tables() {
      return """
          create table t (id int primary key, a int, b text); create table u (id int primary key, a int);
          create table p (id int primary key, a int) tablespace innodb_file_per_table partition by range (id)
            (partition p0 values less than (10), partition p1 values less than (20))""";
    }

    @Override
    String schema() {
      return "database()";
    }

    @Override
    String textType() {
      return "char";
    }

    @Override
    String type() {
      return any(
          "int",
          "int unsigned",
          "bigint",
          "text",
          "varchar(5)",
          "varchar(5) character set latin1",
          "enum('1', '2', '3', '4')",
          "enum('4', '3', '2', '1')");
    }

    @Override
    String ownDdl(String table, String column) {
      int part = random.nextInt(3);
      String id = columns(table).get(0);
      return any(
          "alter table %s modify %s %s".formatted(table, column, type()),
          "alter table %s modify %s %s after %s".formatted(table, column, type(), id),
          "alter table %s change %s %s %s".formatted(table, column, any(NAMES), type()),
          "alter table %s add %s %s after %s".formatted(table, any(NAMES), type(), id),
          "set sql_log_bin = 0; alter table %s add %s int default 2".formatted(table, any(NAMES)),
          "alter table %s convert to character set %s".formatted(table, any("latin1", "utf8mb4")),
          "alter table " + table + " force",
          "alter table p add partition (partition p%s values less than (%s))"
              .formatted(part, 10 * part + 10),
          "alter table p drop partition p" + part,
          "alter table p truncate partition p" + part,
          "rename table t to x, u to t, x to u",
          "alter table %s drop primary key, add primary key (%s)"
              .formatted(table, id + any("", ", " + column)),
          "delete from u where %1$s not in (select %2$s from t); alter table u add foreign key (%1$s) references t (%2$s) on delete cascade on update cascade"
              .formatted(columns("u").get(0), columns("t").get(0)),
          "set global binlog_row_metadata = " + any("FULL", "DEFAULT"),
          "flush binary logs");
    }
  }
}
