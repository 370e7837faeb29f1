package dev.outfall.sqlite.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WorkAheadTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 16, 17, 32, 33, 100})
  void eachItemIsMadeOnceAndComesInOrder(int count) {
    AtomicInteger made = new AtomicInteger();
    try (WorkAhead<Integer> items = new WorkAhead<>(count, true, i -> i + made.getAndIncrement())) {
      IntStream.range(0, count).forEach(i -> assertThat(items.next()).isEqualTo(2 * i));
    }
    assertThat(made).hasValue(count);
  }

  @Test
  void aFailureWaitsForItsTurn() {
    try (WorkAhead<Integer> items = new WorkAhead<>(100, true, i -> 1 / (40 - i))) {
      assertThat(IntStream.range(0, 40).map(unused -> items.next()).sum()).isOne();
      assertThatThrownBy(items::next).isInstanceOf(ArithmeticException.class);
    }
  }

  @Test
  void nothingIsStillBeingMadeAfterAnEarlyClose() {
    AtomicInteger made = new AtomicInteger();
    try (WorkAhead<Integer> items = new WorkAhead<>(100, true, i -> made.getAndIncrement())) {
      assertThat(items.next()).isZero();
    }
    assertThat(made).hasValue(32);
  }
}
