package dev.outfall.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.nio.file.Path;
import java.util.Map;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two spellings of one key may go to different writers, whose rows have no order. */
class KeySpellingsTest extends FlinkCase {
  private static final RowType TYPE =
      (RowType) DataTypes.ROW(DataTypes.FIELD("k", DataTypes.STRING().notNull())).getLogicalType();

  private final SharedDestination to = Kind.POSTGRESQL.create(Path.of(""));

  @ParameterizedTest
  @ValueSource(strings = {"citext", "text COLLATE any_case"})
  void aKeyThatChangesItsCaseIsNotLost(String type) {
    to.sql(
        "CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
    to.sql("CREATE EXTENSION citext; CREATE TABLE t (k " + type + " PRIMARY KEY)");
    to.sql("INSERT INTO t SELECT 'key' || i FROM generate_series(0, 19) i");

    String failure = toUpperCase(3);
    assertThat(to.sql("SELECT count(*) FROM t")).isEqualTo("20");
    assertThat(failure).contains("are one key to the table", "one writer");

    assertThat(toUpperCase(1)).isEmpty();
    assertThat(to.sql("SELECT count(*) FROM t WHERE k::text COLLATE \"C\" ~ '^KEY'"))
        .isEqualTo("20");
  }

  private String toUpperCase(int writers) {
    StreamExecutionEnvironment environment = environment(1);
    environment
        .fromSequence(0, 39)
        .<RowData>map(
            i ->
                i % 2 == 0
                    ? GenericRowData.ofKind(RowKind.DELETE, StringData.fromString("key" + i / 2))
                    : GenericRowData.ofKind(RowKind.INSERT, StringData.fromString("KEY" + i / 2)),
            InternalTypeInfo.of(TYPE))
        .sinkTo(OutfallSink.ofRows(TYPE, Map.of("to", to.address(), "into", "t", "key", "k")))
        .setParallelism(writers);
    return await(submit(environment, ""));
  }
}
