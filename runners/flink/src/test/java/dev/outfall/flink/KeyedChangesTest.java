package dev.outfall.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A change is written as its kind, the key, and the value of n: {@code +I 1 5}. */
class KeyedChangesTest extends FlinkCase {
  private static final RowType TYPE =
      (RowType)
          DataTypes.ROW(
                  DataTypes.FIELD("id", DataTypes.BIGINT().notNull()),
                  DataTypes.FIELD("n", DataTypes.BIGINT()))
              .getLogicalType();

  private final SharedDestination to = Kind.MYSQL.create(Path.of(""));

  @ParameterizedTest
  @CsvSource({
    "'+I 1 5,+U 1 3,+I 2 5,-D 2 5,+I 2 3,-D 1 4', 1|5",
    "'+I 1 5,-U 1 5,+U 1 6,+I 2 5,-D 2 5', 1|6"
  })
  void theHighestVersionWinsInAStream(String changes, String expected) {
    assertThat(stream(changes, 1, Map.of("version-column", "n", "batch-rows", "1"))).isEmpty();
    assertThat(to.sql("SELECT id, n FROM t")).isEqualTo(expected);
  }

  @Test
  void anUpdateThatTakesBackAHigherVersionIsRefused() {
    assertThat(stream("+I 1 5,-U 1 5,+U 1 3", 1, Map.of("version-column", "n")))
        .contains("gives a key a lower version");
  }

  @Test
  void theHighestVersionWinsInAQuery() {
    assertThat(query("+I 1 5,+U 1 3,+I 2 5,+U 2 6")).isEmpty();
    assertThat(to.sql("SELECT id, n FROM t")).isEqualTo("1|5\n2|6");
  }

  @Test
  void aQuerysDeleteHasNoVersionAndIsRefused() {
    assertThat(query("+I 1 5,+U 1 3,-D 1")).contains("the query deletes a row");
  }

  @Test
  void uniqueValuesMoveBetweenTheKeysOfDifferentWriters() {
    to.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT UNIQUE)");
    to.sql("INSERT INTO t SELECT seq, seq FROM seq_1_to_20");
    // Each key takes the value that the one before it has just given up.
    String changes =
        IntStream.rangeClosed(1, 20)
            .mapToObj(id -> "+U " + id + " " + (id - 1))
            .collect(Collectors.joining(","));

    assertThat(stream(changes, 3, Map.of())).isEmpty();
    assertThat(to.sql("SELECT count(*) FROM t WHERE n = id - 1")).isEqualTo("20");

    assertThat(stream("+U 1 50,+U 2 50,+U 3 50,+U 4 50", 3, Map.of()))
        .contains("Duplicate entry", "a plain index");
    assertThat(to.sql("SELECT count(*) FROM t WHERE n = id - 1")).isEqualTo("20");
  }

  @Test
  void anUpdatingQueryIsRoutedOnlyByItsPrimaryKey() {
    // As behind a join, the new row of key 1 overtakes the old one's retraction. Key 2 moves.
    String changes = "+I 1 2,+U 1 4,-U 1 2,+I 2 2,-U 2 2,+U 2 3";

    assertThatThrownBy(() -> routed(changes, "id"))
        .hasStackTraceContaining("routes by \"side\", which is not in the primary key");
    assertThat(routed(changes, "id, odd")).isEmpty();

    assertThat(to.sql("SELECT id, n FROM t0")).isEqualTo("1|4");
    assertThat(to.sql("SELECT id, n FROM t1")).isEqualTo("2|3");
  }

  private String routed(String changes, String key) {
    StreamExecutionEnvironment environment = environment(1);
    StreamTableEnvironment tables = StreamTableEnvironment.create(environment);
    tables.createTemporaryView("changes", tables.fromChangelogStream(rows(environment, changes)));
    tables.executeSql(
        """
        CREATE TABLE t (id BIGINT, n BIGINT, odd BIGINT, PRIMARY KEY (%s) NOT ENFORCED)
        WITH ('connector' = 'outfall', 'to' = '%s', 'rename' = 'odd=side', 'into' = 't{side}')"""
            .formatted(key, to.address()));
    tables
        .createStatementSet()
        .addInsertSql("INSERT INTO t SELECT *, MOD(n, 2) FROM changes ON CONFLICT DO DEDUPLICATE")
        .attachAsDataStream();
    return await(submit(environment, ""));
  }

  private String stream(String changes, int writers, Map<String, String> more) {
    Map<String, String> options = new HashMap<>(more);
    options.putAll(Map.of("to", to.address(), "into", "t", "key", "id"));
    StreamExecutionEnvironment environment = environment(1);
    rows(environment, changes)
        .<RowData>map(
            row -> GenericRowData.ofKind(row.getKind(), row.getField(0), row.getField(1)),
            InternalTypeInfo.of(TYPE))
        .sinkTo(OutfallSink.ofRows(TYPE, options))
        .setParallelism(writers);
    return await(submit(environment, ""));
  }

  private String query(String changes) {
    StreamExecutionEnvironment environment = environment(1);
    StreamTableEnvironment tables = StreamTableEnvironment.create(environment);
    Schema schema =
        Schema.newBuilder()
            .column("id", "BIGINT NOT NULL")
            .column("n", "BIGINT")
            .primaryKey("id")
            .build();
    tables.createTemporaryView(
        "changes",
        tables.fromChangelogStream(rows(environment, changes), schema, ChangelogMode.upsert(true)));
    tables.executeSql(
        """
        CREATE TABLE t (id BIGINT, n BIGINT, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('connector' = 'outfall', 'to' = '%s', 'version-column' = 'n')"""
            .formatted(to.address()));
    tables
        .createStatementSet()
        .addInsertSql("INSERT INTO t SELECT * FROM changes")
        .attachAsDataStream();
    return await(submit(environment, ""));
  }

  private static DataStream<Row> rows(StreamExecutionEnvironment environment, String changes) {
    List<Row> rows =
        Stream.of(changes.split(",", -1)).map(change -> row(change.split(" ", -1))).toList();
    return environment.fromData(
        rows, Types.ROW_NAMED(new String[] {"id", "n"}, Types.LONG, Types.LONG));
  }

  private static Row row(String[] words) {
    RowKind kind =
        Stream.of(RowKind.values())
            .filter(each -> each.shortString().equals(words[0]))
            .findFirst()
            .orElseThrow();
    return Row.ofKind(
        kind, Long.valueOf(words[1]), words.length > 2 ? Long.valueOf(words[2]) : null);
  }
}
