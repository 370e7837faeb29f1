package dev.outfall.kafka.source;

import static java.util.stream.Collectors.toSet;

import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.SourceTable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.vector.types.pojo.Field;

/** A range of a topic, whose records are rows. */
final class RecordTable implements SourceTable {
  private final Cluster cluster;
  private final TableName name;
  private final Topic topic;
  private final Range range;
  private final RecordParser parser;
  private final Columns columns;
  private final List<Field> learned;

  /**
   * Offsets by partition.
   *
   * @param chunkRows how often an epoch may end; 0 for a full read
   * @param isNew whether the topic has no position yet
   */
  record Range(
      List<Long> origin,
      List<Long> from,
      List<LastRecord> last,
      List<Long> to,
      int chunkRows,
      boolean isNew) {}

  /** Looks at all records of the range, so that their types are as those of a file. */
  RecordTable(Survey survey, Range range, List<Field> stored) {
    cluster = survey.cluster();
    name = survey.table();
    topic = survey.topic();
    this.range = range;
    parser = cluster.parser(false);
    columns = new Columns(cluster.options, stored, false);
    survey.run(
        parser,
        range.from,
        range.to,
        stored.isEmpty(),
        change -> {
          columns.see(change.after);
          columns.seeRepeats(change, stored.isEmpty());
          return true;
        });
    columns.settle(stored.isEmpty());
    if (columns.stored().isEmpty()) {
      parser
          .values
          .latest(topic.name() + "-value")
          .filter(type -> ColumnType.of(type) == ColumnType.STRUCT)
          .ifPresent(columns::see);
      if (range.chunkRows == 0) {
        columns.seeDeclared();
      }
      columns.settle(true);
    }
    learned = columns.stored();
  }

  boolean hasColumns() {
    return !learned.isEmpty();
  }

  @Override
  public Resource resource() {
    return columns.resource(name, List.of());
  }

  @Override
  public OptionalLong estimatedRows() {
    return OptionalLong.of(Topic.distance(range.from, range.to));
  }

  @Override
  public boolean typesAreInferred() {
    return true;
  }

  /** Keeps 1.50 as it is written, for a column of text. */
  @Override
  public SourceTable conformTo(List<Field> destination) {
    Set<String> texts =
        destination.stream()
            .filter(field -> ColumnType.find(field).equals(Optional.of(ColumnType.TEXT)))
            .map(Field::getName)
            .collect(toSet());
    for (Field field : learned) {
      if (texts.contains(field.getName())
          && List.of(ColumnType.FLOAT64, ColumnType.NUMBER).contains(ColumnType.of(field))) {
        columns.keepAsText(field.getName());
      }
    }
    return this;
  }

  @Override
  public List<Part> split() {
    return List.of(new Part("", Topic.distance(range.from, range.to), this::read));
  }

  private void read(RowWriter out) {
    TopicScan scan = new TopicScan(cluster, name, topic, parser, range.from, range.to, range.to);
    if (range.chunkRows > 0) {
      scan.after(range.last, !cluster.checked.contains(topic.name()));
    }
    AtomicLong records = new AtomicLong();
    scan.run(
        change -> {
          write(change, out);
          if (range.chunkRows > 0 && records.incrementAndGet() % range.chunkRows == 0) {
            advance(scan, out);
          }
          return true;
        });
    cluster.checked.add(topic.name());
    if (scan.passed() > 0 || range.isNew) {
      advance(scan, out);
    }
  }

  private void advance(TopicScan scan, RowWriter out) {
    cluster.requireSame(Map.of(name, topic));
    if (range.chunkRows > 0) {
      out.advance(
          new TopicPosition(
                  topic.name(),
                  topic.id(),
                  range.origin,
                  scan.next(),
                  scan.last(),
                  learned,
                  Optional.empty())
              .toBytes());
    }
  }

  private void write(Change change, RowWriter out) {
    if (change.fault != null) {
      out.reject(change.raw(), change.fault.about(name));
    } else if (change.operation != null) {
      List<Slot> slots = columns.slots();
      Map<?, ?> values = change.after.members();
      out.begin();
      try {

        for (int i = 0; i < slots.size(); i++) {
          Slot slot = slots.get(i);
          ColumnBuilder column = out.column(i);
          slot.put(
              column,
              slot.metadata == null
                  ? values.get(slot.name)
                  : slot.metadata.of(change, column.type()),
              slot.metadata != null || change.after.type() != null);
        }
      } catch (OutfallException e) {
        if (e.code() != ErrorCode.BAD_ROW) {
          throw e;
        }
        out.reject(change.raw(), change.named(e).about(name));
        return;
      }
      out.end();
    }
  }
}
