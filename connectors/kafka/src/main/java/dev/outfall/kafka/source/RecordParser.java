package dev.outfall.kafka.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.kafka.client.Registry;
import dev.outfall.kafka.decode.Document;
import dev.outfall.kafka.decode.Documents;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Reads one topic's records as rows, as changes of their keys, or as Debezium's envelopes. */
final class RecordParser {
  private static final Map<String, Operation> OPERATIONS =
      Map.of(
          "r",
          Operation.SNAPSHOT,
          "c",
          Operation.INSERT,
          "u",
          Operation.UPDATE,
          "d",
          Operation.DELETE,
          "t",
          Operation.TRUNCATE);

  private static final Set<String> ENVELOPE = Set.of("before", "after", "source", "op");

  final boolean envelopes;
  final boolean skipsTombstones;
  final Documents values;
  private final Documents keys;
  private final boolean avro;
  private final boolean changes;
  private final boolean needsKeys;

  RecordParser(Options options, Optional<Registry> registry, boolean changes) {
    this.changes = changes;
    envelopes = options.get(KafkaSourceFactory.FORMAT).equals("debezium");
    avro = options.get(KafkaSourceFactory.FORMAT).equals("avro");
    skipsTombstones = options.get(KafkaSourceFactory.TOMBSTONES).equals("skip");
    needsKeys =
        changes
            || options.find(KafkaSourceFactory.METADATA).orElse(List.of()).contains(Metadata.KEY);
    keys = new Documents(registry);
    values = new Documents(registry);
  }

  Change parse(ConsumerRecord<byte[], byte[]> record) {
    Change change = new Change(record);
    try {
      change.key = needsKeys && record.key() != null ? key(record.key()) : Document.NONE;
      if (record.value() != null && avro && !values.isAvro(record.value())) {
        throw Document.fault("is not Avro in Confluent's wire format");
      }
      Document value = record.value() == null ? Document.NONE : valueOf(record);
      if (record.value() == null) {
        tombstone(change);
      } else if (envelopes) {
        unwrap(change, value);
      } else if (changes && value.members().keySet().containsAll(ENVELOPE)) {
        throw new OutfallException(ErrorCode.USAGE, change.place() + " is in Debezium's envelope")
            .hint("Set the option format=debezium.");
      } else if (value.isObject()) {
        change.after = value;
        change.operation = changes ? Operation.UPDATE : Operation.SNAPSHOT;
      } else {
        throw Document.fault("holds a value that is not an object")
            .hint("Each record must be one row, with named fields.");
      }
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      }
      change.fault = change.named(e);
    }
    if (envelopes && (record.value() == null || change.fault != null)) {
      // It has no time of the connector's, and follows the record before it at once.
      change.order = Long.MIN_VALUE;
    }
    return change;
  }

  /** Debezium's defaults say nothing of earlier rows: that of now() is the year 1970. */
  private Document valueOf(ConsumerRecord<byte[], byte[]> record) {
    return envelopes
        ? values.read(record.value())
        : values.readValue(record.value(), record.topic());
  }

  /** A key need not be in the format of the values: plain text is common. */
  private Document key(byte[] bytes) {
    try {
      return keys.read(bytes);
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      } else if (envelopes) {
        throw e.withReason("has a key that " + e.reason());
      }
      return new Document(null, keys.isAvro(bytes) ? null : Document.text(bytes).orElse(null));
    }
  }

  private void tombstone(Change change) {
    if (!skipsTombstones && !changes) {
      throw Document.fault("has no value, which makes it a delete")
          .hint(
              "To apply deletes, use --read cdc. To pass over them, set the option tombstones=skip.");
    }
    // Kafka Connect's converter may follow the delete of a row without a key with an empty record.
    change.operation =
        skipsTombstones || (envelopes && change.record.key() == null) ? null : Operation.DELETE;
  }

  private static void unwrap(Change change, Document envelope) {
    Map<?, ?> members = envelope.members();
    Operation operation = OPERATIONS.get(String.valueOf(members.get("op")));
    if (operation == null) {
      throw Document.fault("is not a change in Debezium's envelope")
          .hint(
              "If its envelopes are unwrapped, use format=json or format=avro. Leave out topics that hold no table.");
    }
    change.before = envelope.member("before");
    change.after = envelope.member("after");
    if (operation != Operation.DELETE
        && operation != Operation.TRUNCATE
        && !change.after.isObject()) {
      throw Document.fault("has no row in its field after");
    }
    Map<?, ?> source = envelope.member("source").members();
    change.order =
        number(
            members.get("ts_ns"),
            number(members.get("ts_us"), number(members.get("ts_ms"), change.time / 1_000) * 1_000)
                * 1_000);
    change.tie = number(source.get("lsn"), number(source.get("pos"), 0));
    change.time =
        number(source.get("ts_us"), number(source.get("ts_ms"), change.time / 1_000) * 1_000);
    change.ofWholeRows = "mysql".equals(source.get("connector"));
    change.operation = operation;
  }

  private static long number(@Nullable Object value, long otherwise) {
    try {
      return value instanceof Number number
          ? number.longValue()
          : value instanceof PlainJson.Raw raw ? Long.parseLong(raw.json()) : otherwise;
    } catch (NumberFormatException e) {
      return otherwise;
    }
  }
}
