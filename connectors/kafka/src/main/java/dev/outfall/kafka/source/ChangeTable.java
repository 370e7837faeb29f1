package dev.outfall.kafka.source;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Changes;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.api.source.Resume;
import dev.outfall.kafka.decode.Document;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** One topic under change capture: its position, its shape, and what its records mean. */
final class ChangeTable {
  private static final String NEW_KEY = "__debezium.newkey";
  private static final String OLD_KEY = "__debezium.oldkey";

  final TableName name;
  final RecordParser parser;
  final boolean isNew;
  final Tombstones tombstones;
  Topic topic;
  List<Long> next;
  List<LastRecord> last;
  private final List<Long> origin;
  private final Columns columns;
  private final Capture capture;
  private final Placeholder placeholder;
  private final NewColumns newColumns;

  // What the earlier rows hold in the columns that the log has not been told of.
  private final Map<String, Optional<Object>> added = new LinkedHashMap<>();

  // By partition, the last record if that was a delete. After a restart only its offset is known.
  private final Map<Integer, Deleted> deleted = new HashMap<>();
  private List<String> recordKey;
  private TopicPosition.Mark latest;
  private TopicPosition.Mark truncate;
  private Resource resource;
  private ChangeRows rows;
  private Capture.Needs needs = new Capture.Needs(List.of(), false, List.of());
  private @Nullable ChangeWriter out;
  // The place of a delete whose row gets another key next, or -1.
  private long moving = -1;

  private record Deleted(long offset, Optional<ByteBuffer> key) {}

  ChangeTable(
      Survey survey,
      Capture capture,
      Optional<TopicPosition> stored,
      List<Long> from,
      Tombstones.Window first) {
    this.capture = capture;
    name = survey.table();
    topic = survey.topic();

    isNew = stored.isEmpty();
    next = from;
    origin = stored.map(TopicPosition::origin).orElse(from);
    Options options = survey.cluster().options;
    parser = survey.cluster().parser(true);
    TopicScan check =
        new TopicScan(survey.cluster(), name, topic, parser, from, from, from)
            .after(stored.map(TopicPosition::last).orElse(List.of()), true);
    check.run(change -> true);
    last = check.last();
    List<Field> known = stored.map(TopicPosition::columns).orElse(List.of());
    newColumns = new NewColumns(name, options, known);
    placeholder = new Placeholder(options.get(KafkaSourceFactory.UNAVAILABLE));
    columns = new Columns(options, NewColumns.withoutNotes(known), true);
    Optional<TopicPosition.Captured> captured = stored.flatMap(TopicPosition::capture);
    recordKey = captured.map(TopicPosition.Captured::key).orElse(List.of());
    latest = captured.map(TopicPosition.Captured::latest).orElse(TopicPosition.Mark.NONE);
    truncate = captured.map(TopicPosition.Captured::truncate).orElse(TopicPosition.Mark.NONE);
    tombstones =
        new Tombstones(
            name,
            from,
            captured.map(TopicPosition.Captured::window).orElse(first),
            Clock.systemUTC());
    captured.ifPresent(
        own ->
            own.afterDelete()
                .forEach(
                    partition ->
                        deleted.put(
                            partition, new Deleted(from.get(partition) - 1, Optional.empty()))));
    Map<String, Change> late = new LinkedHashMap<>();
    if (isNew) {
      learn(survey, late);
    }
    resource = columns.resource(name, List.of());
    rows = rows();
    if (hasColumns()) {
      shape();
    }
    columns.slots().stream()
        .filter(slot -> late.containsKey(slot.name) && needsFill(slot.name))
        .forEach(slot -> newColumns.settle(slot, requireNonNull(late.get(slot.name))));
  }

  boolean hasColumns() {
    return !columns.stored().isEmpty();
  }

  boolean takesDeletes() {
    return parser.envelopes || !parser.skipsTombstones;
  }

  Resource resource() {
    return resource;
  }

  /** Whether the last change is the first half of a change of key, so that no epoch should end. */
  boolean isMoving() {
    return moving >= 0;
  }

  void reach(TopicScan scan) {
    next = tombstones.reach(scan.next());
    last = scan.last();
  }

  VersionedBytes position(long place) {
    return new TopicPosition(
            topic.name(),
            topic.id(),
            origin,
            next,
            last,
            newColumns.noted(columns.stored()),
            Optional.of(
                new TopicPosition.Captured(
                    place,
                    recordKey,
                    deleted.keySet().stream().sorted().toList(),
                    latest,
                    truncate,
                    tombstones.store())))
        .toBytes();
  }

  void take(Change change, long place, ChangeLog log) {
    Operation operation = change.operation;
    OutfallException fault = change.fault;
    if (repeatsDelete(change) || (operation == null && fault == null)) {
      return;
    }
    long moved = moving;
    moving = -1;
    if (fault == null) {
      try {
        follow(change);
        check(change, moved >= 0 && change.has(OLD_KEY));
      } catch (OutfallException e) {
        if (e.code() != ErrorCode.BAD_ROW) {
          throw e.about(name);
        }
        fault = change.named(e);
      }
    }
    if (out == null) {
      out = open(log);
    }
    if (fault != null) {
      out.reject(change.raw(), place, fault.about(name));
    } else if (operation == Operation.UPDATE && parser.envelopes && rows.movesRow(change)) {
      rows.write(out, change, Operation.DELETE, place, 0, Changes.OldRow.MOVED);
      rows.write(out, change, Operation.INSERT, place, 1, null);
    } else if (operation == Operation.INSERT && moved >= 0 && change.has(OLD_KEY)) {
      rows.write(out, change, operation, moved, 1, null);
    } else {
      if (operation == Operation.UPDATE && change.before.isObject() && out.takesOldRows()) {
        rows.write(out, change, Operation.DELETE, place, 0, Changes.OldRow.UPDATED);
      }
      rows.write(out, change, requireNonNull(operation), place, 0, null);
      moving = operation == Operation.DELETE && change.has(NEW_KEY) ? place : -1;
    }
  }

  private ChangeWriter open(ChangeLog log) {
    try {
      return log.table(resource, Map.copyOf(added));
    } catch (OutfallException e) {
      throw added.isEmpty() || e.code() != ErrorCode.CONFLICT
          ? e
          : e.hint(newColumns.adviceWithout(added.keySet().iterator().next()));
    } finally {
      added.clear();
    }
  }

  private boolean needsFill(String column) {
    return parser.envelopes && !capture.history() && !needs.unused().contains(column);
  }

  /**
   * A schema shows all columns at once. Without one, the whole backlog is looked at, as a file is.
   *
   * @param late gets the columns that the first row lacks, each with the first record that has it
   */
  private void learn(Survey survey, Map<String, Change> late) {
    AtomicReference<@Nullable Change> first = new AtomicReference<>();
    survey.run(
        parser,
        next,
        topic.end(),
        true,
        change -> {
          columns.see(change.row());
          columns.see(change.key);
          columns.seeRepeats(change, true);
          first.compareAndSet(null, change);
          if (parser.envelopes) {
            Map<?, ?> earliest = requireNonNull(first.get()).row().members();
            for (Object column : change.row().members().keySet()) {
              if (!earliest.containsKey(column)) {
                late.putIfAbsent(String.valueOf(column), change);
              }
            }
          }
          return change.row().type() == null;
        });
    Change change = first.get();
    if (change != null) {
      recordKey = keyOf(change);
      columns.settleAt(change, true);
      if (parser.envelopes && change.row().type() == null) {
        survey
            .context()
            .warnings()
            .accept(
                "The records of "
                    + topic.name()
                    + " have no schemas, so decimals, dates and times stay in Debezium's encodings.");
      }
    }
  }

  private static List<String> keyOf(Change change) {
    return change.key.isObject()
        ? change.key.members().keySet().stream().map(String::valueOf).toList()
        : change.record.key() == null ? List.of() : List.of(Metadata.KEY.column);
  }

  private void shape() {
    Set<String> names = new LinkedHashSet<>();
    columns.slots().forEach(slot -> names.add(slot.name));
    needs = capture.needs().apply(name, names);
    List<String> key = needs.key().isEmpty() ? recordKey : needs.key();
    if (key.contains(Metadata.KEY.column) && recordKey.equals(key)) {
      columns.add(Metadata.KEY);
      columns.settle(false);
      names.add(Metadata.KEY.column);
      needs = capture.needs().apply(name, names);
    }
    resource = columns.resource(name, key);
    rows = rows();
    if (!capture.history() && parser.envelopes) {
      KeyCheck.refuseUnsureDeletes(resource, recordKey, needs, columns);
    } else if (!capture.history()) {
      KeyCheck.refuseUnsureRoutes(resource, needs);
    }
  }

  /** Debezium follows each delete with a tombstone. After compaction, only that is left. */
  private boolean repeatsDelete(Change change) {
    ConsumerRecord<byte[], byte[]> record = change.record;
    Deleted before = deleted.isEmpty() ? null : deleted.remove(record.partition());
    if (change.operation != Operation.DELETE || record.key() == null) {
      return false;
    }
    ByteBuffer key = ByteBuffer.wrap(record.key());
    if (record.value() != null) {
      deleted.put(record.partition(), new Deleted(record.offset(), Optional.of(key)));
      return false;
    }
    return before != null
        && before.key.map(key::equals).orElse(before.offset + 1 == record.offset());
  }

  private void follow(Change change) {
    if (change.operation == Operation.TRUNCATE) {
      return;
    }
    Map<?, ?> key = change.key.members();
    if ((change.record.key() != null || parser.envelopes)
        && (needs.key().isEmpty() || parser.envelopes)
        && !(change.key.isObject()
            ? key.size() == recordKey.size() && key.keySet().containsAll(recordKey)
            : keyOf(change).equals(recordKey))) {
      if (!parser.envelopes) {
        throw Document.fault(
                "has the key %s, where earlier records have %s"
                    .formatted(keyOf(change), recordKey.isEmpty() ? "none" : recordKey))
            .hint("Name the rows' key with --key, or use --read incremental.");
      }
      throw Resume.misfit(
          name,
          "the key was %s, and %s has %s".formatted(recordKey, change.place(), keyOf(change)));
    }
    columns.see(change.row());
    columns.see(change.key);
    columns.seeRepeats(change, false);
    if (columns.isUnsettled()) {
      Resource before = resource;
      if (change.row().type() == null) {
        // A column that is NULL here would otherwise be added, and filled, only after this row.
        for (Object member : change.row().members().keySet()) {
          String column = String.valueOf(member);
          if (before.indexOf(column) < 0 && needsFill(column)) {
            columns.see(
                new Document(
                    null, Collections.singletonMap(column, newColumns.given(column).value())));
          }
        }
      }
      columns.settleAt(change, false);
      shape();
      out = resource.equals(before) ? out : null;
      for (Slot slot : columns.slots()) {
        if (before.indexOf(slot.name) < 0 && needsFill(slot.name)) {
          newColumns
              .settle(slot, change)
              .ifPresent(value -> added.put(slot.name, Optional.of(value)));
        }
      }
    }
  }

  /** Refuses a change that cannot be applied as it was meant. */
  private void check(Change change, boolean continuesDelete) {
    if (parser.envelopes) {
      checkOrder(change);
    } else if (takesDeletes()) {
      rows.checkKey(change);
    }
    boolean removes = change.operation == Operation.UPDATE || change.operation == Operation.DELETE;
    if (removes
        && parser.envelopes
        && recordKey.isEmpty()
        && !capture.history()
        && !change.before.isObject()
        && (resource.key().isEmpty() || change.operation == Operation.DELETE)) {
      throw Document.fault("has neither a key nor the old row")
          .hint("Give the table a key, or REPLICA IDENTITY FULL.");
    }
    rows.checkUnsent(change, continuesDelete);
  }

  /** Kafka keeps no order among partitions, and a truncate is in only one of them. */
  private void checkOrder(Change change) {
    if (change.record.value() == null) {
      return;
    }
    TopicPosition.Mark mark = new TopicPosition.Mark(change.order, change.record.partition());
    TopicPosition.Mark earlier = change.operation == Operation.TRUNCATE ? latest : truncate;
    if (mark.order() < earlier.order() && mark.partition() != earlier.partition()) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              change.place()
                  + " has come too late to take its turn with a truncate in another partition")
          .hint(
              "Read the topic afresh: outfall reset with the same arguments and --table "
                  + name
                  + ". A topic of one partition avoids this.");
    }
    latest = mark.order() >= latest.order() ? mark : latest;
    truncate = change.operation == Operation.TRUNCATE ? mark : truncate;
  }

  private ChangeRows rows() {
    return new ChangeRows(
        resource, recordKey, needs, capture.history(), columns, newColumns, placeholder);
  }
}
