package dev.outfall.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Checks that an {@code ExternalStorageWriter} is idempotent on key, by pushing through it as a job
 * and its retries would. It needs {@code outfall-external} on the class path.
 */
public abstract class ExternalWriterConformance {
  private static final int KEYS = 25;

  private final String topic = "kit_" + UUID.randomUUID().toString().replace("-", "");

  protected ExternalWriterConformance() {}

  /** Returns the writer's class. */
  protected abstract Class<?> writer();

  /** Returns the regions to write to. */
  protected abstract List<String> regions();

  /** Returns the writer's own properties. */
  protected Map<String, String> properties() {
    return Map.of();
  }

  /** Reads all keys and values that a region holds for a topic, without the writer, repeats too. */
  protected abstract List<Map.Entry<byte[], byte[]>> read(String topic, String region)
      throws Exception;

  @Test
  public final void aPartitionThatIsReplayedLeavesEachKeyOnce() throws Exception {
    push(KEYS / 2, "first");
    push(KEYS, "first");
    push(KEYS, "first");
    expect("first");
  }

  @Test
  public final void theLastValueOfAKeyStays() throws Exception {
    push(KEYS, "a longer, earlier value");
    push(KEYS, "second", "third");
    expect("third");
  }

  /** Writes the first keys once for each version, in batches that end in the midst of one. */
  private void push(int keys, String... versions) {
    List<List<?>> rows = new ArrayList<>();
    for (String version : versions) {
      IntStream.range(0, keys).forEach(id -> rows.add(List.of(key(id), value(id, version))));
    }
    Resource records =
        Resource.of(
            topic, ColumnType.BINARY.field("k", false), ColumnType.BINARY.field("v", false));
    Pipeline pipeline =
        Pipeline.from(Rows.of(records.withKey(List.of("k")), rows))
            .to("external:" + writer().getName())
            .batchRows(10)
            .sinkOption("key-column", "k")
            .sinkOption("value-column", "v")
            .sinkOption("push.job.dual.write.target.regions", String.join(",", regions()));
    properties().forEach(pipeline::sinkOption);
    pipeline.run();
  }

  private void expect(String version) throws Exception {
    assertThat(regions()).as("the regions").isNotEmpty();
    for (String region : regions()) {
      assertThat(
              read(topic, region).stream().map(record -> shown(record.getKey(), record.getValue())))
          .as("the records in " + region)
          .containsExactlyInAnyOrderElementsOf(
              IntStream.range(0, KEYS).mapToObj(id -> shown(key(id), value(id, version))).toList());
    }
  }

  /** It is no text, so keys that a writer decodes as such collide. */
  private static byte[] key(int id) {
    return new byte[] {0, (byte) (0x80 + id)};
  }

  private static byte[] value(int id, String version) {
    return id == 0 ? new byte[0] : ("ÿ\r\n" + version + id).getBytes(StandardCharsets.ISO_8859_1);
  }

  private static String shown(byte[] key, byte[] value) {
    return HexFormat.of().formatHex(key) + "=" + HexFormat.of().formatHex(value);
  }
}
