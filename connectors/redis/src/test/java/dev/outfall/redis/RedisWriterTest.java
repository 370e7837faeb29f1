package dev.outfall.redis;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.FaultyProxy;
import dev.outfall.fixtures.RedisServer;
import dev.outfall.testkit.ExternalWriterConformance;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RedisWriterTest extends ExternalWriterConformance {
  @Override
  protected Class<?> writer() {
    return RedisWriter.class;
  }

  @Override
  protected List<String> regions() {
    return List.of("east", "west");
  }

  @Override
  protected Map<String, String> properties() {
    return regions().stream()
        .collect(
            toMap(
                region -> "push.job.external.storage.redis.endpoint." + region,
                region -> RedisServer.shared(region).address(0)));
  }

  @Override
  protected List<Map.Entry<byte[], byte[]>> read(String topic, String region) {
    return RedisServer.shared(region).strings(topic + ":");
  }

  @Test
  void aBatchWhoseAnswerIsLostGoesAgainOnANewConnection() throws IOException {
    try (FaultyProxy proxy = new FaultyProxy(RedisServer.shared("east").port())) {
      proxy.loseAnswerOnce("+OK");

      push()
          .sinkOption(
              "push.job.external.storage.redis.endpoint.default",
              proxy.endpoint().replace("http", "redis"))
          .sinkOption("push.job.external.storage.batchput.retry.backoff.ms", "1")
          .run();

      assertThat(proxy.lostAnswers()).isEqualTo(1);
      assertThat(RedisServer.shared("east").cli(0, "GET", "pushed:{\"id\":7}"))
          .isEqualTo("{\"id\":7}");
    }
  }

  @Test
  void aRegionWithoutAnEndpointIsAMistakeAndNoOutage() {
    Pipeline pipeline =
        push()
            .sinkOption("push.job.dual.write.target.regions", "east,south")
            .sinkOption("push.job.external.storage.fail.open.on.region.failure", "true");
    properties().forEach(pipeline::sinkOption);

    assertThatThrownBy(pipeline::run).hasMessageContaining("redis.endpoint.south is not set");
  }

  private Pipeline push() {
    return Pipeline.from(
            Rows.of(
                Resource.of("pushed", ColumnType.INT64.field("id", false)).withKey(List.of("id")),
                List.of(List.of(7L))))
        .to("external:" + writer().getName());
  }
}
