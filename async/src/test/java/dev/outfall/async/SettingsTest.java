package dev.outfall.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @Test
  void maxBatchSizeCutsRequestsByCount() {
    try (Rig rig = new Rig("maxBatchSize=2")) {
      rig.write("a", "b", "c", "d", "e");
      assertThat(rig.requests()).containsExactly(List.of("a", "b"), List.of("c", "d"));
    }
  }

  @Test
  void maxInFlightRequestsMakesAFurtherRequestWaitForOneToComplete() {
    try (Rig rig = new Rig("maxBatchSize=1", "maxInFlightRequests=2")) {
      rig.write("a", "b", "c", "d");
      assertThat(rig.sent).hasSize(2);
      rig.sent.get(1).accept();
      assertThat(rig.requests()).containsExactly(List.of("a"), List.of("b"), List.of("c"));
    }
  }

  @Test
  void maxBufferedRequestsBlocksTheSourceWhileTheBufferIsFull() throws Exception {
    try (Rig rig = new Rig("maxBatchSize=1", "maxInFlightRequests=1", "maxBufferedRequests=2")) {
      rig.write("a", "b", "c");
      Rig.Step fourth = Rig.start(() -> rig.write("d"));
      assertThat(fourth.isBlocked()).isTrue();
      assertThat(rig.counter("records_buffered")).isEqualTo(2);
      rig.sent.get(0).accept();
      fourth.finish();
    }
  }

  @Test
  void maxBatchSizeInBytesCutsRequestsBySize() {
    try (Rig rig = new Rig("maxBatchSizeInBytes=6", "maxRecordSizeInBytes=6")) {
      rig.write("aaa", "bbb", "cccc", "ddd", "e");
      assertThat(rig.requests()).containsExactly(List.of("aaa", "bbb"), List.of("cccc"));
    }
  }

  @Test
  void maxTimeInBufferFlushesTheWholeBufferOnceAnyEntryIsThatOld() {
    try (Rig rig = new Rig("maxTimeInBufferMS=700")) {
      rig.write("old");
      rig.context.advance(699);
      rig.writeTo("other", List.of("young"));
      assertThat(rig.sent).isEmpty();
      rig.context.advance(1);
      assertThat(rig.requests()).containsExactly(List.of("old"), List.of("young"));
      rig.write("later");
      rig.context.advance(700);
      assertThat(rig.sent).hasSize(3);
    }
  }

  @Test
  void maxRecordSizeInBytesMakesALargerRecordABadRowAndTheRestGoOn() {
    try (Rig rig = new Rig("maxRecordSizeInBytes=3", "maxBatchSize=2")) {
      assertThat(rig.write("abc", "abcd", "e").rows()).isEqualTo(2);
      assertThat(rig.context.rejected)
          .containsExactly("in row 2, the record takes 4 bytes, and maxRecordSizeInBytes is 3");
      assertThat(rig.requests()).containsExactly(List.of("abc", "e"));
    }
  }

  @Test
  void failOnErrorFailsAtTheFirstErrorInEveryLaterStep() {
    try (Rig rig = new Rig("failOnError=true", "maxBatchSize=2")) {
      rig.write("a", "b");
      rig.sent.get(0).answer(Status.ACCEPTED, Status.throttled("Slow down"));
      rig.context.advance(10_000);
      assertThat(rig.sent).hasSize(1);
      for (Runnable step :
          List.<Runnable>of(() -> rig.write("c"), rig::prepare, rig.sink::saveBuffer)) {
        assertThatThrownBy(step::run)
            .hasMessageContaining("Slow down")
            .isInstanceOfSatisfying(
                OutfallException.class, e -> assertThat(e.retryable()).isFalse());
      }
    }
  }

  @Test
  void maxBufferSizeInBytesCountsWhatIsInFlightToo() throws Exception {
    try (Rig rig =
        new Rig("maxBufferSizeInBytes=100", "maxBatchSizeInBytes=40", "maxRecordSizeInBytes=40")) {
      Rig.Step three = Rig.start(() -> rig.writeTo("t", Collections.nCopies(3, "x".repeat(40))));
      assertThat(three.isBlocked()).isTrue();
      assertThat(rig.sent).hasSize(2);
      rig.sent.get(0).accept();
      three.finish();
    }
  }

  @Test
  void batchesThatSlowEntriesKeepAreBoundedToo() throws Exception {
    try (Rig rig =
        new Rig("maxBufferSizeInBytes=100", "maxBatchSizeInBytes=9", "maxRecordSizeInBytes=9")) {
      rig.write("a", "x".repeat(200));
      Rig.Step next = Rig.start(() -> rig.write("b"));
      assertThat(next.isBlocked()).isTrue();
      rig.sent.get(0).accept();
      next.finish();
    }
  }

  @Test
  void aFullBufferIsSentThoughNoTargetHasAFullRequest() throws Exception {
    try (Rig rig = new Rig("maxBatchSize=3", "maxBufferedRequests=3", "maxInFlightRequests=2")) {
      rig.writeTo("one", List.of("a", "b"));
      Rig.start(() -> rig.writeTo("two", List.of("c", "d"))).finish();
      assertThat(rig.requests()).containsExactly(List.of("a", "b"), List.of("c"));
    }
  }

  @Test
  void targetsTakeTurnsUnderOneLimit() {
    try (Rig rig = new Rig("maxBatchSize=1", "maxInFlightRequests=1")) {
      rig.writeTo("busy", List.of("a", "b", "c", "d"));
      rig.writeTo("quiet", List.of("e"));
      rig.sink.letGo(TableName.of("quiet"));
      rig.onSend = Rig.Sent::accept;
      rig.sent.get(0).accept();
      assertThat(rig.sent)
          .extracting(Rig.Sent::target)
          .containsExactly("busy", "busy", "quiet", "busy", "busy");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      maxBatchSize=501                     | maxBatchSize is 501, and the service allows 500
      maxBatchSizeInBytes=11MiB            | and the service allows 10,485,760
      maxRecordSizeInBytes=11MiB           | maxRecordSizeInBytes is 11,534,336
      maxBufferedRequests=499              | maxBatchSize (500) is more than maxBufferedRequests (499)
      maxRecordSizeInBytes=6MiB            | is more than maxBatchSizeInBytes
      maxBufferSizeInBytes=1MiB            | is more than maxBufferSizeInBytes
      maxInFlightRequests=0                | a whole number from 1
      max-batch-size=5                     | Did you mean maxBatchSize?
      failOnError=true retryBudgetMS=5     | retryBudgetMS would do nothing
      """)
  void settingsThatCannotWorkAreRefused(String options, String message) {
    assertThatThrownBy(() -> Rig.settings(options.split(" ", -1))).hasMessageContaining(message);
  }

  @Test
  void defaultsAreFlinksUnlessTheServiceAllowsLessOrHasItsOwn() {
    assertThat(Rig.OPTIONS.after().subList(0, 7))
        .extracting(option -> option.name() + "=" + option.defaultText().orElseThrow())
        .containsExactly(
            "maxBatchSize=500",
            "maxInFlightRequests=50",
            "maxBufferedRequests=10000",
            "maxBatchSizeInBytes=5MiB",
            "maxTimeInBufferMS=5000",
            "maxRecordSizeInBytes=1MiB",
            "failOnError=false");
    AsyncOptions small =
        new AsyncOptions(10, 1000, 5000).withDefaults(Map.of("maxInFlightRequests", "3"));
    Settings settings = small.read(Options.of(small.after(), Map.of()));
    assertThat(settings.maxBatchSize).isEqualTo(10);
    assertThat(settings.maxRecordSizeInBytes).isEqualTo(1000);
    assertThat(settings.maxInFlightRequests).isEqualTo(3);
  }
}
