package dev.outfall.jdbc.sink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.BitSet;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BisectionTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 10, 1_000, 50_000})
  void eachRowIsWrittenOrReportedOnceAndInOrderAtALinearCost(int oneIn) {
    int rows = 100_000;
    Random random = new Random(oneIn);
    BitSet bad = new BitSet();
    IntStream.range(0, rows).filter(row -> random.nextInt(oneIn) == 0).forEach(bad::set);
    OutfallException refusal = new OutfallException(ErrorCode.BAD_ROW, "no");
    AtomicLong settled = new AtomicLong();
    AtomicLong offered = new AtomicLong();
    BitSet reported = new BitSet();
    Bisection.run(
        rows,
        (from, to) -> {
          offered.addAndGet(to - from);
          boolean good = bad.get((int) from, (int) to).isEmpty();
          assertThat(settled.getAndSet(good ? to : from)).isEqualTo(from);
          return good ? Optional.empty() : Optional.of(refusal);
        },
        (error, row) -> {
          reported.set((int) row);
          settled.incrementAndGet();
        });
    assertThat(reported).isEqualTo(bad);
    assertThat(settled).hasValue(rows);
    assertThat(offered).hasValueLessThan(6L * rows);
  }
}
