package dev.outfall.kafka.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.Capture;
import java.util.List;
import java.util.stream.Stream;

/** Refuses a pipeline that the records' keys do not suit. */
final class KeyCheck {
  private KeyCheck() {}

  /** A plain record does not say where its row was, so only the key may choose the table. */
  static void refuseUnsureRoutes(Resource table, Capture.Needs needs) {
    for (String column : needs.routing()) {
      if (!table.key().contains(column) && !column.equals(Metadata.TOPIC.column)) {
        throw refusal(
            table,
            "a record does not say what \"%s\" was before, so its row could be in two tables"
                .formatted(column),
            "Route by a column of the key, or use --read incremental.");
      }
    }
  }

  /**
   * Beside the key, Debezium's delete may hold made-up values such as 0, which nothing tells from
   * real ones.
   */
  static void refuseUnsureDeletes(
      Resource table, List<String> recordKey, Capture.Needs needs, Columns columns) {
    List<String> beyond =
        Stream.concat(needs.key().stream(), needs.routing().stream())
            .filter(column -> !recordKey.contains(column) && !column.equals(Metadata.TOPIC.column))
            .toList();
    if (!recordKey.isEmpty() && !beyond.isEmpty()) {
      throw refusal(
          table,
          "a delete is sure to carry only the record's key %s, and not \"%s\""
              .formatted(recordKey, beyond.get(0)),
          "Leave that column out of --key and --into, or add it to Debezium's message.key.columns.");
    } else if (table.key().isEmpty()
        && columns.slots().stream().anyMatch(slot -> slot.metadata != null)) {
      throw refusal(
          table,
          "without a key, a delete finds its row by all columns, and the option metadata makes them differ",
          "Leave it out, or name a --key.");
    }
  }

  private static OutfallException refusal(Resource table, String reason, String hint) {
    return new OutfallException(ErrorCode.USAGE, reason).about(table.name()).hint(hint);
  }
}
