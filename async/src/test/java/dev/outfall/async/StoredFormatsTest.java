package dev.outfall.async;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.fixtures.Sample;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredFormatsTest {
  @Test
  void aSavedBufferHasItsEntriesInOrderWithTheirKeys() {
    List<String> entries = new ArrayList<>();
    for (SavedBuffer.Piece piece : SavedBuffer.read(Sample.state("async-buffer-1"))) {
      piece
          .entries()
          .forEach(
              entry ->
                  entries.add(
                      piece.target() + "/" + entry.key() + "=" + new String(entry.data(), UTF_8)));
    }

    assertThat(entries).containsExactly("orders/ключ=one", "orders/null=two", "visits/=three");
  }
}
