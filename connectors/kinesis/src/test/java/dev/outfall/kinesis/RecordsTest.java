package dev.outfall.kinesis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.outfall.api.Changes;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.RestorableBuffer;
import dev.outfall.api.sink.Sink;
import dev.outfall.fixtures.KinesisServer.Stored;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class RecordsTest extends KinesisCase {
  private static final Resource KEYED = ORDERS.withKey(List.of("id"));

  @Test
  void aRowIsOneJsonObjectUnderItsTablesKey() {
    orders(row(1, "a"), row(2, null)).key("id").run();
    assertThat(server.read(stream))
        .extracting(Stored::key, Stored::text)
        .containsExactlyInAnyOrder(
            tuple("1", "{\"id\":1,\"name\":\"a\"}"), tuple("2", "{\"id\":2,\"name\":null}"));
  }

  @Test
  void anyValueMakesAPartitionKeyThatKinesisTakes() {
    orders(row(1, ""), row(2, null), row(3, "x".repeat(257)), row(4, "ключ"))
        .sinkOption("partition-key", "name")
        .run();
    orders(row(5, "b")).sinkOption("partition-key", "name,id").run();
    assertThat(server.read(stream))
        .extracting(Stored::key)
        .hasSize(5)
        .doesNotHaveDuplicates()
        .contains("null", "ключ", "b,5");
  }

  @Test
  void rowsWithoutAKeySpreadOverAllShardsInOneRequest() {
    from(ORDERS, Collections.nCopies(200, row(1, "twin"))).run();
    assertThat(server.read(stream).stream().map(Stored::shard).distinct()).hasSize(4);
    assertThat(proxy.puts()).isEqualTo(1);
  }

  @Test
  void aKeyThatIsNotAsciiCountsByItsBytesAndSurvivesSavedState() {
    VersionedBytes saved;
    Resource raw =
        Resource.of("raw", ColumnType.TEXT.field("key", true), ColumnType.TEXT.field("data", true));
    try (Sink sink =
        open("partition-key", "key", "data-column", "data", "maxRecordSizeInBytes", "10")) {
      apply(
          sink,
          raw,
          null,
          row("é😀", "1234"),
          row("é😀", "12345"),
          row("", "a"),
          row(null, "a"),
          row("k", null));
      saved = ((RestorableBuffer) sink).saveBuffer();
    }
    assertThat(context.rejected)
        .containsExactly(
            "in row 2, the record takes 11 bytes, and maxRecordSizeInBytes is 10",
            "in row 3, the partition key has 0 characters, and Kinesis takes 1 to 256",
            "in row 4, the partition key is NULL",
            "in row 5, the record's data is NULL");
    assertThat(texts()).isEmpty();
    try (Sink sink = open()) {
      ((RestorableBuffer) sink).restoreBuffers(List.of(saved));
      sink.prepare(EPOCH);
    }
    assertThat(server.read(stream))
        .extracting(Stored::key, Stored::text)
        .containsExactly(tuple("é😀", "1234"));
  }

  @Test
  void anOversizedRecordIsABadRow() {
    assertFails(
        orders(row(7, "x".repeat(1 << 20))).key("id"),
        ErrorCode.BAD_ROW,
        "id=7",
        "maxRecordSizeInBytes is 1,048,576");
  }

  @Test
  void eachChangeCarriesItsOperationAndNothingPassesATruncate() {
    try (Sink sink = open()) {
      Changes changes =
          Changes.of(
              List.of(Operation.INSERT, Operation.TRUNCATE, Operation.UPDATE, Operation.DELETE));
      apply(sink, KEYED, changes, row(1, "a"), row(null, null), row(2, "b"), row(2, null));
      assertThat(texts())
          .containsExactlyInAnyOrder(
              "{\"_table\":\"orders\",\"id\":1,\"name\":\"a\",\"_op\":\"insert\"}",
              "{\"_table\":\"orders\",\"id\":null,\"name\":null,\"_op\":\"truncate\"}");
      sink.prepare(EPOCH);
    }
    assertThat(proxy.puts()).isEqualTo(4);
    assertThat(texts())
        .containsSubsequence(
            "{\"_table\":\"orders\",\"id\":2,\"name\":\"b\",\"_op\":\"update\"}",
            "{\"_table\":\"orders\",\"id\":2,\"name\":null,\"_op\":\"delete\"}");
  }

  @Test
  void aReplayRepeatsIdsAndTwinsHaveTheirOwn() {
    orders(row(1, "a"), row(2, "b")).key("id").sinkOption("id-field", "uid").run();
    orders(row(2, "b"), row(2, "changed")).key("id").sinkOption("id-field", "uid").run();
    assertThat(ids()).hasSize(3);
    for (int run = 0; run < 2; run++) {
      orders(row(9, "twin"), row(9, "twin")).sinkOption("id-field", "uid").run();
    }
    assertThat(ids()).hasSize(5);
  }

  @Test
  void intoOrAnAddressWithoutAStreamLetsTheTableNameTheStream() {
    String routed = server.newStream(stream + "-orders", 1);
    orders(row(1, "a")).into(stream + "-{_table}").run();
    from(ORDERS.withName(TableName.of(routed)), List.of(row(2, "b"))).to("kinesis://").run();
    assertThat(server.read(routed)).hasSize(2);
    assertThat(texts()).isEmpty();
  }

  @Test
  void tablesThatShareAStreamWithoutALabelAreWarnedOf() {
    try (Sink sink = open()) {
      apply(sink, ORDERS, null, row(1, "a"));
      assertThat(context.warnings).isEmpty();
      apply(sink, ORDERS.withName(TableName.of("others")), null, row(1, "a"));
    }
    assertThat(context.warnings).singleElement().asString().contains("table-field");
  }

  @Test
  void whatCannotWorkIsRefusedBeforeAnyWrite() {
    assertFails(
        orders(row(1, "a")).sinkOption("partition-key", "nmae"),
        ErrorCode.USAGE,
        "Did you mean name?");
    assertFails(
        orders(row(1, "a")).sinkOption("id-field", "id"),
        ErrorCode.CONFLICT,
        "already have a field \"id\"");
    assertFails(
        orders(row(1, "a")).sinkOption("data-column", "id"),
        ErrorCode.CONFLICT,
        "neither bytes nor text");
    assertFails(orders(row(1, "a")).to("kinesis://a b"), ErrorCode.USAGE, "does not name a stream");
    assertFails(
        orders(row(1, "a")).into("a/b"), ErrorCode.BAD_ROW, "\"a/b\" does not name a stream");
    assertThat(proxy.puts()).isZero();
  }

  private List<String> ids() {
    return texts().stream()
        .map(text -> text.replaceAll(".*\"uid\":\"([0-9a-f]{32})\"}", "$1"))
        .filter(id -> id.length() == 32)
        .distinct()
        .toList();
  }
}
