package dev.outfall.bigtable;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.bigtable.v2.MutateRowsRequest;
import com.google.cloud.bigtable.data.v2.models.RowCell;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.RestorableBuffer;
import dev.outfall.api.sink.Sink;
import dev.outfall.engine.Report;
import dev.outfall.fixtures.BigtableProxy;
import io.grpc.Context;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class FaultsTest extends BigtableCase {
  private final AtomicInteger requests = new AtomicInteger();

  @Test
  void onlyFailedEntriesAreSentAgain() throws IOException {
    List<String> seen = new CopyOnWriteArrayList<>();
    Map<String, Status.Code> once =
        new ConcurrentHashMap<>(
            Map.of("2", Status.Code.UNAVAILABLE, "3", Status.Code.RESOURCE_EXHAUSTED));
    proxy.on(
        "MutateRows",
        BigtableProxy.entries(
            entry -> {
              seen.add(entry.getRowKey().toStringUtf8());
              return Objects.requireNonNullElse(
                  once.remove(entry.getRowKey().toStringUtf8()), Status.Code.OK);
            }));
    Report report = orders(row(1L, "a"), row(2L, "b"), row(3L, "c")).run();
    assertThat(instance.texts("orders"))
        .containsExactly("1 cf:name=a", "2 cf:name=b", "3 cf:name=c");
    assertThat(seen).containsExactlyInAnyOrder("1", "2", "3", "2", "3");
    assertThat(report.counters())
        .containsEntry("records_retried", 2L)
        .containsEntry("records_throttled", 1L);
  }

  @Test
  void anEntryThatTheReplyLeavesOutIsNotTakenAsWritten() throws IOException {
    proxy.on(
        "MutateRows",
        (request, emulator) ->
            requests.getAndIncrement() == 0 ? List.of() : emulator.apply(request));
    orders(row(1L, "a")).run();
    assertThat(instance.texts("orders")).containsExactly("1 cf:name=a");
  }

  @Test
  void aRequestWithoutAnAnswerIsRepeatedWithTheSameRealTime() throws IOException {
    keepVersions("orders", "cf");
    proxy.on(
        "MutateRows",
        (request, emulator) -> {
          List<byte[]> reply = emulator.apply(request);
          return requests.getAndIncrement() == 0 ? null : reply;
        });
    long before = System.currentTimeMillis();
    // Another run first, so that the short timeout need not cover loading the client.
    from(ORDERS, List.of()).run();
    orders(row(1L, "a")).sinkOption("requestTimeoutMS", "1500").run();
    assertThat(requests).hasValueGreaterThan(1);
    assertThat(instance.rows("orders").get(0).getCells())
        .extracting(RowCell::getTimestamp)
        .singleElement()
        .satisfies(
            micros -> assertThat(micros / 1000).isBetween(before, System.currentTimeMillis()));
  }

  @Test
  void changesWithinOneMillisecondKeepTheirOrderThoughEarlierOnesLandAgain() throws IOException {
    keepVersions("orders", "cf");
    List<Runnable> repeats = new CopyOnWriteArrayList<>();
    BigtableProxy.Handler reversing = BigtableProxy.entries(entry -> Status.Code.OK);
    proxy.on(
        "MutateRows",
        (request, emulator) -> {
          repeats.add(
              0, () -> Context.ROOT.run(() -> assertThat(emulator.apply(request)).isNotEmpty()));
          return reversing.answer(request, emulator);
        });
    try (Sink sink = open()) {
      merge(sink, Operation.INSERT, 1L, "first");
      merge(sink, Operation.DELETE, 1L, null);
      merge(sink, Operation.INSERT, 1L, "second");
      merge(sink, Operation.UPDATE, 1L, "last");
      sink.prepare(EPOCH);
    }
    assertThat(instance.texts("orders")).containsExactly("1 cf:name=last");
    assertThat(repeats).hasSize(4);
    for (Runnable repeat : repeats) {
      repeat.run();
      assertThat(instance.texts("orders")).containsExactly("1 cf:name=last");
    }
  }

  @Test
  void aSavedBufferRepeatsItsTimesAndItsDeleteLeavesALaterWrite() throws IOException {
    keepVersions("orders", "cf");
    VersionedBytes saved;
    try (Sink sink = open()) {
      merge(sink, Operation.INSERT, 1L, "kept");
      merge(sink, Operation.DELETE, 2L, null);
      saved = ((RestorableBuffer) sink).saveBuffer();
      merge(sink, Operation.INSERT, 2L, "later");
      sink.prepare(EPOCH);
    }
    context.advance(60_000);
    try (Sink sink = open()) {
      ((RestorableBuffer) sink).restoreBuffers(List.of(saved));
      sink.prepare(EPOCH);
    }
    assertThat(instance.texts("orders")).containsExactly("1 cf:name=kept", "2 cf:name=later");
    assertThat(instance.rows("orders").get(0).getCells()).hasSize(1);
  }

  @Test
  void aRequestThatOneEntrySpoilsRejectsOnlyThatRow() throws IOException {
    proxy.on(
        "MutateRows",
        (request, emulator) -> {
          if (MutateRowsRequest.parseFrom(request).toString().contains("poison")) {
            throw Status.INVALID_ARGUMENT.withDescription("spoiled").asRuntimeException();
          }
          return emulator.apply(request);
        });
    Path letters = folder.resolve("bad.ndjson");
    orders(row(1L, "a"), row(2L, "poison"), row(3L, "c")).deadLetter(letters.toString()).run();
    assertThat(instance.texts("orders")).containsExactly("1 cf:name=a", "3 cf:name=c");
    assertThat(Files.readAllLines(letters))
        .singleElement()
        .asString()
        .contains("poison", "INVALID_ARGUMENT: spoiled");
  }

  @Test
  void anOutageFailsTheRunWithoutLettersAndTheClientRetriesNothingItself() {
    proxy.on(
        "MutateRows",
        (request, emulator) -> {
          requests.incrementAndGet();
          throw Status.UNAVAILABLE.asRuntimeException();
        });
    assertFails(
        orders(row(1L, "a")).sinkOption("failOnError", "true"), ErrorCode.IO, "UNAVAILABLE");
    assertThat(requests).hasValue(1);
    Path letters = folder.resolve("bad.ndjson");
    assertFails(
        orders(row(1L, "a"))
            .sinkOption("retryBudgetMS", "100")
            .retryFor(Duration.ZERO)
            .deadLetter(letters.toString()),
        ErrorCode.UNAVAILABLE,
        "still fails");
    assertThat(letters.toFile().length()).isZero();
  }

  @Test
  void aWriterNeedsNoRightToLookButOneToWrite() throws IOException {
    orders().run();
    BigtableProxy.Handler denied =
        (request, emulator) -> {
          throw Status.PERMISSION_DENIED.asRuntimeException();
        };
    proxy.on("GetTable", denied);
    orders(row(1L, "a")).run();
    assertThat(instance.texts("orders")).containsExactly("1 cf:name=a");
    assertFails(
        orders(row(1L, "a")).sinkOption("family", "missing").skipBadRows(),
        ErrorCode.NOT_FOUND,
        "unknown family");
    proxy.on("MutateRows", denied);
    assertFails(orders(row(1L, "a")).skipBadRows(), ErrorCode.ACCESS_DENIED, "roles/bigtable.user");
  }
}
