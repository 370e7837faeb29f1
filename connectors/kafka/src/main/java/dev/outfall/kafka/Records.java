package dev.outfall.kafka;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.formats.KeyValues;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Hands rows to a producer, which does the batching and the retries, and keeps its first failure.
 */
final class Records {
  // What the producer adds to a record's size, for its batch's header and its own, at most.
  private static final int OVERHEAD = 128;

  private final Topics topics;
  private final Options options;
  private final SinkContext context;
  private final long largest;
  private final Map<TableName, Table> tables = new ConcurrentHashMap<>();
  private final AtomicReference<@Nullable Exception> failure = new AtomicReference<>();
  private final Callback callback =
      (written, error) -> {
        if (error != null) {
          failure.compareAndSet(null, error);
        }
      };

  private record Table(String topic, KeyValues encoding) {}

  Records(Topics topics, Options options, SinkContext context) {
    this.topics = topics;
    this.options = options;
    this.context = context;
    largest = topics.clients.largestRequest() - OVERHEAD;
  }

  static Capabilities capabilities(Capabilities.Durability durability) {
    return Capabilities.of(
            durability, WriteMode.APPEND, WriteMode.UPSERT, WriteMode.MERGE, WriteMode.DELETE)
        .with(Capabilities.Feature.SPECIAL_VALUES);
  }

  void ensure(Resource resource, WritePolicy policy) {
    KeyValues encoding = new KeyValues(resource, policy, options);
    tables.put(resource.name(), new Table(topics.ensure(resource.name(), policy), encoding));
  }

  List<String> topics() {
    return tables.values().stream().map(Table::topic).sorted().toList();
  }

  Receipt send(Producer<byte[], byte[]> producer, Batch batch, WritePolicy policy) {
    Table table = requireNonNull(tables.get(batch.resource().name()), "ensureSchema comes first");
    KeyValues.Encoder rows = table.encoding().of(batch);
    int rejected = 0;
    long bytes = 0;
    for (int row = 0; row < batch.rowCount() && failure.get() == null; row++) {
      Operation operation = batch.operation(row);
      if (operation == Operation.TRUNCATE) {
        passOverTruncate(table.topic());
        continue;
      }
      boolean deletes = operation == Operation.DELETE || policy.mode() == WriteMode.DELETE;
      byte[] key = rows.key(row);
      byte[] value = deletes ? null : rows.value(row);
      long size = (key == null ? 0L : key.length) + (value == null ? 0L : value.length);
      String fault = faultOf(deletes, key, value, size);
      if (fault == null) {
        Future<?> unused = producer.send(new ProducerRecord<>(table.topic(), key, value), callback);
        bytes += size;
      } else {
        context.reject(batch, row, fault);
        rejected++;
      }
    }
    check();
    return Receipt.of(batch, bytes).withoutRejected(rejected);
  }

  /** Returns once the brokers have acknowledged every record. */
  void flush(Producer<byte[], byte[]> producer) {
    producer.flush();
    check();
  }

  /** A record that the producer refuses would spoil the whole transaction, so none is offered. */
  private @Nullable String faultOf(
      boolean deletes, byte @Nullable [] key, byte @Nullable [] value, long size) {
    if (deletes && key == null) {
      return "a delete needs a key for its tombstone";
    } else if (!deletes && value == null) {
      return "the value-column is NULL, which a consumer would take for a delete";
    }
    return size > largest
        ? String.format(
            Locale.ROOT,
            "the record takes %,d bytes, and kafka.max.request.size leaves room for %,d",
            size,
            largest)
        : null;
  }

  private void passOverTruncate(String topic) {
    if (options.get(KafkaFactory.ON_TRUNCATE).equals("fail")) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "the table was truncated, which a topic cannot express")
          .hint(
              "To pass over it and leave the old keys in the topic, add --sink-option on-truncate=skip.");
    }
    context.warn(
        "A truncate was passed over, so the topic "
            + topic
            + " still holds the keys from before it.");
  }

  private void check() {
    Exception first = failure.get();
    if (first != null) {
      throw Faults.of(first);
    }
  }
}
