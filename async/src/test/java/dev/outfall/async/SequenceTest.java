package dev.outfall.async;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.sink.SinkContext;
import dev.outfall.fixtures.ManualContext;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SequenceTest {
  private static final double ANY = Double.POSITIVE_INFINITY;

  private final ManualContext context = new ManualContext(SinkContext.Role.WRITER);
  private final long start = context.clock().millis();
  private final List<String> sent = new ArrayList<>();

  @Test
  void aFailedRequestGoesAgainAfterTheBackoffAndNothingOvertakesIt() {
    send(5, ANY, ANY, request -> request == 2 || request == 3).await();

    assertThat(sent)
        .containsExactly("0+2 at 0", "2+2 at 0", "2+2 at 700", "2+2 at 1400", "4+1 at 1400");
  }

  @Test
  void nothingFollowsARequestWhoseRetriesAreSpent() {
    Sequence sequence = send(5, ANY, ANY, request -> true);

    assertThatThrownBy(sequence::await).hasMessageContaining("failed 3 times (busy)");
    assertThat(sent).containsExactly("0+2 at 0", "0+2 at 700", "0+2 at 1400");
  }

  @Test
  void theTighterQuotaSetsThePace() {
    send(5, 4, 1000, request -> false).await();

    assertThat(sent).containsExactly("0+2 at 0", "2+2 at 500", "4+1 at 1000");
  }

  @Test
  void anEntryLargerThanASecondsQuotaGoesAloneAndIsPaidFor() {
    send(3, 4, 5, request -> false).await();

    assertThat(sent).containsExactly("0+1 at 0", "1+1 at 2000", "2+1 at 4000");
  }

  /** Sends entries of ten bytes, in requests of two, and lets ten seconds pass. */
  private Sequence send(
      int count, double entriesPerSecond, double bytesPerSecond, IntPredicate fails) {
    Sequence sequence =
        new Sequence(
            (target, entries) -> {
              sent.add(
                  entries.get(0).key()
                      + "+"
                      + entries.size()
                      + " at "
                      + (context.clock().millis() - start));
              return CompletableFuture.completedFuture(
                  fails.test(sent.size()) ? Status.retry("busy") : Status.ACCEPTED);
            },
            new Sequence.Rules(
                2,
                2,
                Duration.ofMillis(700),
                Duration.ofMinutes(1),
                entriesPerSecond,
                bytesPerSecond),
            context);
    sequence.start(
        "t", IntStream.range(0, count).mapToObj(i -> new Entry("" + i, new byte[10])).toList());
    context.advance(10_000);
    return sequence;
  }
}
