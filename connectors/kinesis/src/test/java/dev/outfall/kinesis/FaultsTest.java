package dev.outfall.kinesis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ErrorCode;
import dev.outfall.engine.Report;
import dev.outfall.fixtures.KinesisProxy;
import dev.outfall.fixtures.KinesisProxy.Fault;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FaultsTest extends KinesisCase {
  private static final String DESCRIBE = "DescribeStreamSummary";

  @Test
  void aHundredThousandRecordsArriveInOrderPerKeyThroughEveryFault() {
    proxy
        .failRecords(KinesisProxy.THROTTLED, 0.15)
        .failRecords("InternalFailure", 0.15)
        .failRequests(Fault.THROTTLE, 0.05)
        .failRequests(Fault.SERVER_ERROR, 0.01)
        .failRequests(Fault.DROP, 0.02)
        .failRequests(Fault.LOSE_ANSWER, 0.02)
        .failRequests(Fault.STALL, 0.01);
    // At any time some thousand keys are in use, each for about ten records.
    Random random = new Random(3);
    List<List<Object>> rows =
        IntStream.range(0, 100_000)
            .mapToObj(id -> row(id, "k" + (id / 10 + random.nextInt(2_000))))
            .toList();

    Report report =
        from(ORDERS, rows)
            .sinkOption("partition-key", "name")
            .sinkOption("maxInFlightRequests", "8")
            .sinkOption("requestTimeoutMS", "1500")
            .run();

    Map<String, Set<String>> firstDeliveries = new HashMap<>();
    server
        .read(stream)
        .forEach(
            record ->
                firstDeliveries
                    .computeIfAbsent(record.key(), key -> new LinkedHashSet<>())
                    .add(record.text()));
    Map<Object, List<String>> expected =
        rows.stream()
            .collect(
                Collectors.groupingBy(
                    row -> row.get(1),
                    Collectors.mapping(
                        row -> "{\"id\":" + row.get(0) + ",\"name\":\"" + row.get(1) + "\"}",
                        Collectors.toList())));
    assertThat(firstDeliveries).hasSameSizeAs(expected);
    firstDeliveries.forEach(
        (key, texts) -> assertThat(List.copyOf(texts)).isEqualTo(expected.get(key)));
    assertThat(Fault.values()).allMatch(fault -> proxy.count(fault) > 0);
    assertThat(report.rowsWritten()).isEqualTo(100_000);
    assertThat(report.counters())
        .containsEntry("records_acknowledged", 100_000L)
        .containsEntry("records_in_flight", 0L);
    assertThat(report.counters().get("records_throttled")).isGreaterThan(15_000);
  }

  @Test
  void onlyTheRecordsThatFailedInAReplyAreSentAgain() {
    proxy.failRecords("InternalFailure", 0.3);
    Report report =
        from(ORDERS, IntStream.range(0, 100).mapToObj(id -> row(id, "a")).toList()).run();
    assertThat(texts()).hasSize(100).doesNotHaveDuplicates();
    assertThat(report.counters().get("records_retried")).isPositive();
  }

  @Test
  void recordsThatWereNeverAcknowledgedDoNotCountAsWritten() {
    proxy.answer("PutRecords", "{\"FailedRecordCount\":0,\"Records\":[{}]}");
    Report report = orders(row(1, "a")).sinkOption("retryBudgetMS", "30").start().await();
    assertThat(report.error().orElseThrow()).hasMessageContaining("no sequence number");
    assertThat(report.rowsWritten()).isZero();
    assertThat(report.committed()).isEqualTo(Report.Committed.WRITTEN_ROWS);
  }

  @Test
  void aMissingStreamOrEndpointFailsBeforeAnyWrite() {
    assertFails(
        orders(row(1, "a")).to("kinesis://nowhere"),
        ErrorCode.NOT_FOUND,
        "the stream nowhere does not exist in ");
    assertFails(orders(row(1, "a")).into("nowhere"), ErrorCode.NOT_FOUND, "the stream nowhere");
    assertThat(proxy.puts()).isZero();
    proxy.close();
    assertFails(orders(row(1, "a")), ErrorCode.UNAVAILABLE, "cannot be reached");
  }

  @ParameterizedTest
  @CsvSource({
    "AccessDeniedException, ACCESS_DENIED, kinesis:PutRecords",
    "UnrecognizedClientException, ACCESS_DENIED, does not accept the credentials",
    "InvalidSignatureException, ACCESS_DENIED, does not accept the credentials",
    "KMSDisabledException, ACCESS_DENIED, the key that encrypts",
    "ResourceNotFoundException, NOT_FOUND, does not exist",
    "ValidationException, IO, refuses a request"
  })
  void aRefusalFailsAtOnceAndByName(String answer, ErrorCode code, String words) {
    proxy.refuse("PutRecords", answer);
    assertFails(orders(row(1, "a")), code, words, stream);
    assertThat(proxy.puts()).isEqualTo(1);
  }

  @Test
  void badCredentialsFailAtTheStartButTheRightToDescribeIsNotNeeded() {
    proxy.refuse(DESCRIBE, "ExpiredTokenException");
    assertFails(orders(), ErrorCode.ACCESS_DENIED, "ExpiredTokenException");
    proxy.refuse(DESCRIBE, "AccessDeniedException");
    orders(row(1, "a")).run();
    assertThat(texts()).hasSize(1);
  }

  @Test
  void aStreamThatCannotKeepOrderOrTakeSuchRecordsIsRefused() {
    proxy.answer(
        DESCRIBE,
        "{\"StreamDescriptionSummary\":{\"RecordDistributionStrategy\":\"AUTO\",\"MaxRecordSizeInKiB\":1024}}");
    assertFails(orders(row(1, "a")).key("id"), ErrorCode.CONFLICT, "keeps no order per key");
    assertFails(
        orders(row(1, "a")).sinkOption("maxRecordSizeInBytes", "2MiB"),
        ErrorCode.CONFLICT,
        "takes 1,048,576");
    orders(row(1, "a")).key("id").sinkOption("ordered", "false").run();
    assertThat(texts()).hasSize(1);
  }
}
