package dev.outfall.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.sink.Sink;
import dev.outfall.fixtures.KafkaServer;
import dev.outfall.fixtures.Sample;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;

class StoredFormatsTest {
  @Test
  void aCheckpointIsFoundInItsPipelinesTopic() throws Exception {
    KafkaServer server = KafkaServer.shared();
    String prefix = server.newPrefix();
    String topic = prefix + "_outfall_checkpoint_shop_fb54f3c5992b36d0";
    server.admin().createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", server.brokers()),
            new ByteArraySerializer(),
            new ByteArraySerializer())) {
      producer
          .send(new ProducerRecord<>(topic, "progress".getBytes(UTF_8), Sample.bytes("progress-1")))
          .get();
    }

    KafkaFactory factory = new KafkaFactory();
    try (Sink sink =
        factory.create(
            new Address(server.address()),
            Options.of(factory.options(), Map.of("topic-prefix", prefix)))) {
      ProgressStore store = (ProgressStore) sink;
      assertThat(store.peek()).map(Progress::epoch).containsExactly(new Epoch("shop", "line", 7));
      store.forget("shop", Progress.ALL_TABLES);
      assertThat(store.peek()).as("found by the pipeline's name").isEmpty();
    }
  }
}
