package dev.outfall.kafka;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.formats.KeyValues;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Serves {@code kafka://host:9092}. */
public final class KafkaFactory implements SinkFactory {
  private static final long serialVersionUID = 1L;
  private static final String BROKER = "([\\w.-]+|\\[[0-9a-f:.]+])(:[1-9]\\d{0,4})?";

  static final Option<Boolean> TRANSACTIONS =
      Option.flag(
              "transactions",
              "Commits the records and their checkpoint in one transaction. It is off on Flink and Spark.")
          .withDefault("true");
  static final Option<String> TOPIC_PREFIX =
      Option.of(
          "topic-prefix",
          "up to 100 letters, digits, dots, underscores and hyphens",
          "Comes before the name of each topic, that of the checkpoint too.",
          text -> {
            if (!text.matches("[\\w.-]{1,100}")) {
              throw new IllegalArgumentException("not a part of a topic's name");
            }
            return text;
          });
  static final Option<Integer> PARTITIONS =
      Option.integer(
          "partitions",
          "The partitions of a new topic. By default the broker's number.",
          1,
          100_000);
  static final Option<String> ON_TRUNCATE =
      Option.choice(
              "on-truncate",
              "What a truncate does under merge, which a topic cannot express.",
              "fail",
              "skip")
          .withDefault("fail");
  static final Option<String> PROPERTIES_FILE =
      Option.text(
          "properties-file", "A file of client properties, such as those for TLS and SASL.");
  static final Option<String> CLIENT =
      Option.family(
          "kafka.",
          "A property of the client, such as kafka.compression.type. It outranks the file.");

  @Override
  public String name() {
    return "kafka";
  }

  @Override
  public String help() {
    return "Writes each table to a Kafka topic, with JSON keys and values, and tombstones for deletes.";
  }

  @Override
  public String example() {
    return "kafka://host:9092";
  }

  @Override
  public String normalize(Address address) {
    return "kafka://" + brokersOf(address);
  }

  @Override
  public List<Option<?>> options() {
    return List.of(
        TRANSACTIONS,
        TOPIC_PREFIX,
        PARTITIONS,
        ON_TRUNCATE,
        KeyValues.KEY_COLUMN,
        KeyValues.VALUE_COLUMN,
        PROPERTIES_FILE,
        CLIENT);
  }

  /** A transaction cannot pass from the writer that began it to a committer elsewhere. */
  @Override
  public Map<String, String> clusterDefaults() {
    return Map.of(TRANSACTIONS.name(), "false");
  }

  @Override
  public Sink create(Address address, Options options) {
    String brokers = brokersOf(address);
    return options.get(TRANSACTIONS)
        ? new TransactionalSink(brokers, options)
        : new PlainSink(brokers, options);
  }

  private static String brokersOf(Address address) {
    String rest = address.rest().toLowerCase(Locale.ROOT);
    if (!rest.matches("//" + BROKER + "(," + BROKER + ")*/?")) {
      throw new OutfallException(
              ErrorCode.USAGE, "the address is not of the form kafka://host:9092,host2:9092")
          .hint("Name the topic with --into, and give credentials as client properties.");
    }
    return Stream.of(rest.replace("/", "").split(",", -1))
        .map(broker -> broker.matches(".*:\\d+") ? broker : broker + ":9092")
        .sorted()
        .collect(joining(","));
  }
}
