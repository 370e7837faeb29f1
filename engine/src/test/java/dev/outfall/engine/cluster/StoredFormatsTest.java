package dev.outfall.engine.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.fixtures.Sample;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StoredFormatsTest {
  @Test
  void aJobsMasksOpen() {
    Checkpoint stored =
        new Checkpoint(Map.of(TableName.of("_outfall_masks"), Sample.state("job-masks-1")));

    assertThat(ColumnMasks.STORED.in(stored))
        .containsExactly(
            new ColumnMasks.Written("job", "t", "email", "f00d"),
            new ColumnMasks.Written("job", "t", "id", ""));
  }
}
