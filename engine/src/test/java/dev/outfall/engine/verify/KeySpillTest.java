package dev.outfall.engine.verify;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import org.junit.jupiter.api.Test;

class KeySpillTest {
  @Test
  void eachKeyComesOnceWithAllOfItsRowsFromFilesToo() throws IOException {

    List<KeyRows.Outcome> differing = new ArrayList<>();
    LongAdder keys = new LongAdder();

    try (KeySpill spill = new KeySpill(0)) {
      for (long i = 0; i < 120_000; i++) {
        spill.add(ValueHasher.mix(1, i), i, 0, i);
        spill.add(ValueHasher.mix(1, i), i == 77 ? -1 : i, 0, -1);
        // One key that no file can split.
        spill.add(5, 5, 0, -1);
      }
      spill.forEach(
          (key, state) -> {
            keys.increment();
            Optional.of(state.outcome(false, false))
                .filter(outcome -> !outcome.isSame())
                .ifPresent(differing::add);
          });
    }

    assertThat(keys.sum()).isEqualTo(120_001);
    assertThat(differing)
        .containsExactlyInAnyOrder(
            new KeyRows.Outcome(0, 0, 1), new KeyRows.Outcome(0, 120_000, 0));
  }
}
