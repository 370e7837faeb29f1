package dev.outfall.kafka.source;

import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.kafka.decode.Document;
import java.util.Base64;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** One record, parsed. */
final class Change {
  final ConsumerRecord<byte[], byte[]> record;

  /** Null for a record that is passed over, or has a fault. */
  @Nullable Operation operation;

  @Nullable OutfallException fault;
  Document key = Document.NONE;
  Document before = Document.NONE;
  Document after = Document.NONE;

  /** Whether it comes from a database whose log has whole old rows. */
  boolean ofWholeRows;

  /** Nanoseconds that place it among the records of other partitions, and what settles a tie. */
  long order;

  long tie;

  /** Microseconds since 1970, at the system that it comes from. */
  long time;

  Change(ConsumerRecord<byte[], byte[]> record) {
    this.record = record;
    time = Math.max(0, record.timestamp()) * 1_000;
    order = time * 1_000;
  }

  /** Returns the values that it is about. */
  Document row() {
    return operation == Operation.DELETE ? before : after;
  }

  boolean has(String header) {
    return record.headers().lastHeader(header) != null;
  }

  /** Of the two halves of a change of key, the delete comes first. */
  boolean precedes(Change other) {
    if (order != other.order) {
      return order < other.order;
    }
    return tie != other.tie
        ? tie < other.tie
        : operation == Operation.DELETE && other.operation != Operation.DELETE;
  }

  String place() {
    return "the record at offset " + record.offset() + " of partition " + record.partition();
  }

  /** Makes the error of this record from that of its parts. */
  OutfallException named(OutfallException error) {
    return error.withReason(
        error.reason().matches("(?s)(column|the struct|in) .*")
            ? "in " + place() + ", " + error.reason()
            : place() + " " + error.reason());
  }

  /** Returns its bytes for a dead letter. */
  String raw() {
    byte[] bytes =
        record.value() != null ? record.value() : record.key() != null ? record.key() : new byte[0];
    return Document.text(bytes)
        .filter(text -> text.indexOf(0) < 0)
        .orElseGet(() -> "base64:" + Base64.getEncoder().encodeToString(bytes));
  }
}
