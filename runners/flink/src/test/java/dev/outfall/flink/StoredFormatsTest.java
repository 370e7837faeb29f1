package dev.outfall.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import dev.outfall.fixtures.Sample;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.junit.jupiter.api.Test;

class StoredFormatsTest {
  private static final VersionedBytes INNER = new VersionedBytes(3, new byte[] {1, 2});

  @Test
  void aWritersStateHasItsLineageAndBuffer() throws IOException {
    FlinkWriter.State state = new FlinkWriter.State("line", Optional.of(INNER), Optional.empty());
    assertThat(FlinkWriter.State.of(restore("flink-writer-1"))).isEqualTo(state);
  }

  @Test
  void aWritersStateHasItsMasks() throws IOException {
    FlinkWriter.State state = new FlinkWriter.State("line", Optional.empty(), Optional.of(INNER));
    assertThat(FlinkWriter.State.of(restore("flink-writer-2"))).isEqualTo(state);
    assertThat(FlinkWriter.State.of(state.toBytes())).isEqualTo(state);
  }

  @Test
  void theCommittersStateHasItsEpochsInOrder() throws IOException {
    List<Map.Entry<Epoch, List<VersionedBytes>>> commits = new ArrayList<>();
    PendingCommits.of(restore("flink-pending-1"))
        .commitUpTo(7, (epoch, prepared) -> commits.add(Map.entry(epoch, prepared)));

    assertThat(commits)
        .containsExactly(
            Map.entry(new Epoch("shop", "line", 4), List.of(INNER, INNER)),
            Map.entry(new Epoch("shop", "line", 7), List.of(INNER)));
  }

  private static VersionedBytes restore(String sample) throws IOException {
    return SimpleVersionedSerialization.readVersionAndDeSerialize(
        new VersionedBytesSerializer(), Sample.bytes(sample));
  }
}
