package dev.outfall.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.fixtures.KafkaServer;
import dev.outfall.fixtures.KafkaServer.Stored;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.RedisServer;
import java.io.StringWriter;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.logging.log4j.core.layout.PatternLayout;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

/** A push to Kafka and to a Redis server in each of two regions. */
class DualWriteTest extends SparkCase {
  private static final String PREFIX = "sink.push.job.external.storage.";
  private static final int ROWS = 3_000;
  private static final KafkaServer KAFKA = KafkaServer.shared();
  private static final List<Stored> EXPECTED =
      IntStream.range(0, ROWS)
          .mapToObj(
              id ->
                  new Stored("{\"id\":" + id + "}", "{\"id\":" + id + ",\"name\":\"n" + id + "\"}"))
          .toList();
  private static final AtomicInteger FAILURES = new AtomicInteger();

  private final String topic = KAFKA.newPrefix() + "push";

  @Test
  void aTaskThatFailsMidwayLeavesEveryRecordInKafkaAndInBothRegions() {
    FAILURES.set(2);

    push(RedisServer.shared("west").address(0));

    assertThat(FAILURES).hasValue(-1);
    assertThat(Set.copyOf(KAFKA.read(topic))).isEqualTo(Set.copyOf(EXPECTED));
    expectAllIn("east");
    expectAllIn("west");
  }

  @Test
  void aRegionThatIsDownFailsThePushByNameBeforeKafkaGetsARecord() {
    assertThatThrownBy(() -> push(down()))
        .hasMessageContaining("in the region west, a batch for " + topic + " failed 4 times");

    assertThat(KAFKA.read(topic)).isEmpty();
  }

  @Test
  void failingOpenGoesOnAndTheDriverNamesTheRegion() {
    StringWriter log = new StringWriter();
    WriterAppender appender =
        WriterAppender.newBuilder()
            .setName("push")
            .setTarget(log)
            .setLayout(PatternLayout.newBuilder().withPattern("%t: %m%n").build())
            .build();
    Logger logger = (Logger) LogManager.getLogger(OutfallProvider.class);
    appender.start();
    logger.addAppender(appender);
    logger.setLevel(Level.WARN);
    try {
      push(down(), PREFIX + "fail.open.on.region.failure", "true");
    } finally {
      logger.removeAppender(appender);
    }

    assertThat(log.toString().lines().filter(line -> !line.startsWith("Executor")))
        .singleElement()
        .asString()
        .contains("The region west is incomplete");
    assertThat(KAFKA.read(topic)).hasSize(ROWS);
    expectAllIn("east");
  }

  private void push(String west, String... more) {
    Dataset<Row> rows =
        SPARK
            .range(0, ROWS, 1, 3)
            .filter(
                (FilterFunction<Long>)
                    id -> {
                      if (id == 1_750 && FAILURES.getAndDecrement() > 0) {
                        throw new IllegalStateException("the task is lost");
                      }
                      return true;
                    })
            .selectExpr("id", "concat('n', id) AS name");
    Stream<String> options =
        Stream.of(
            "into",
            topic,
            "key",
            "id",
            "batch-rows",
            "100",
            "to.2",
            "external:dev.outfall.redis.RedisWriter",
            "sink.push.job.dual.write.target.regions",
            "east,west",
            PREFIX + "redis.endpoint.east",
            RedisServer.shared("east").address(0),
            PREFIX + "redis.endpoint.west",
            west,
            PREFIX + "batchput.retry.backoff.ms",
            "1");
    write(
        rows,
        "append",
        KAFKA.address(),
        Stream.concat(options, Stream.of(more)).toArray(String[]::new));
  }

  private void expectAllIn(String region) {
    assertThat(
            RedisServer.shared(region).strings(topic + ":").stream()
                .map(
                    record ->
                        new Stored(
                            new String(record.getKey(), UTF_8),
                            new String(record.getValue(), UTF_8)))
                .collect(Collectors.toSet()))
        .isEqualTo(Set.copyOf(EXPECTED));
  }

  private static String down() {
    return "redis://127.0.0.1:" + Programs.freePort();
  }
}
