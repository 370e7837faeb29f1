package dev.outfall.async;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Collections;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A source that always has more, before a service that answers after 20 ms. */
class ThrottlingTest {
  private final Rig rig =
      new Rig("maxInFlightRequests=2", "maxBatchSize=100", "maxBufferedRequests=1000000");
  private int capacity;
  private int offered;
  private int accepted;

  @AfterEach
  void close() {
    rig.close();
  }

  @Test
  void theRateFallsToWhatTheServiceTakesAndRecoversAfterwards() {
    serve(unused -> accepted < capacity);
    capacity = 1_000;
    runSecond();
    assertThat(offered).isGreaterThan(9_000);
    IntStream.range(0, 4).forEach(unused -> runSecond());
    int total = 0;
    for (int second = 0; second < 40; second++) {
      runSecond();
      total += offered;
      assertThat(offered).isLessThan(3_000);
      assertThat(accepted).isGreaterThan(800);
    }
    assertThat(total / 40).isLessThan(1_600);
    capacity = Integer.MAX_VALUE;
    IntStream.range(0, 6).forEach(unused -> runSecond());
    assertThat(accepted).isGreaterThan(9_000);
  }

  @Test
  void throttlingThatALowerRateDoesNotCureStarvesNothing() {
    Random random = new Random(1);
    serve(unused -> random.nextInt(100) < 50);
    IntStream.range(0, 20).forEach(unused -> runSecond());
    assertThat(accepted).isGreaterThan(2_000);
  }

  @Test
  void theRateRecoversThoughAShareOfEntriesStaysThrottled() {
    serve(unused -> offered % 5 > 0 && accepted < capacity);
    capacity = 200;
    IntStream.range(0, 8).forEach(unused -> runSecond());
    assertThat(offered).isLessThan(500);
    capacity = Integer.MAX_VALUE;
    IntStream.range(0, 25).forEach(unused -> runSecond());
    assertThat(accepted).isGreaterThan(7_000);
  }

  @Test
  void aServiceThatTakesNothingIsOfferedEverLess() {
    serve(unused -> false);
    IntStream.range(0, 14).forEach(unused -> runSecond());
    assertThat(offered).isBetween(1, 20);
  }

  private void serve(IntPredicate takes) {
    rig.onSend =
        request -> {
          Status[] each = new Status[request.entries().size()];
          for (int i = 0; i < each.length; i++) {
            offered++;
            each[i] = takes.test(i) ? Status.ACCEPTED : Status.throttled("busy");
            accepted += each[i].equals(Status.ACCEPTED) ? 1 : 0;
          }
          var unused = rig.context.schedule(Duration.ofMillis(20), () -> request.answer(each));
        };
  }

  private void runSecond() {
    offered = 0;
    accepted = 0;
    rig.writeTo(
        "t", Collections.nCopies((int) Math.max(1, 15_000 - rig.counter("records_buffered")), "x"));
    rig.context.advance(1_000);
  }
}
