package dev.outfall.api.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProgressTest {
  private final TableName plain = TableName.of("t");
  private final TableName odd = new TableName("s.é", "a.b", false);
  private final Progress progress =
      new Progress(
          new Epoch("pipeline", "lineage", 7),
          new Checkpoint(
              Map.of(
                  plain, new VersionedBytes(1, new byte[0]),
                  odd, new VersionedBytes(2, new byte[] {0, -1}))),
          Instant.ofEpochMilli(1234));

  @Test
  void itComesBackFromItsBytes() {
    assertThat(Progress.fromBytes(progress.toBytes())).isEqualTo(progress);
  }

  @Test
  void anyChangedByteOrMissingEndIsNoticed() {
    for (int i = 0; i < progress.toBytes().length; i++) {
      byte[] changed = progress.toBytes();
      changed[i]++;
      byte[] cut = Arrays.copyOf(progress.toBytes(), i);
      assertThatThrownBy(() -> Progress.fromBytes(changed)).hasMessageContaining("damaged");
      assertThatThrownBy(() -> Progress.fromBytes(cut)).hasMessageContaining("damaged");
    }
  }

  @Test
  void forgettingOneTableKeepsTheOthers() {
    Progress kept = Progress.without(progress.toBytes(), plain::equals).orElseThrow();
    assertThat(kept.checkpoint().positions()).containsOnlyKeys(odd);
    assertThat(Progress.without(kept.toBytes(), odd::equals)).isEmpty();
  }
}
