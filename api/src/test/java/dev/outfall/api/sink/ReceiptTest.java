package dev.outfall.api.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class ReceiptTest {
  @Test
  void rejectedRowsLeaveTheCountAndBothChecksumsStay() {
    assertThat(new Receipt(5, 80, 7, OptionalInt.of(9)).withoutRejected(2))
        .isEqualTo(new Receipt(3, 80, 7, OptionalInt.of(9)));
  }
}
