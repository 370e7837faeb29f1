package dev.outfall.engine.batch;

import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.TableName;
import dev.outfall.api.TableRef;
import dev.outfall.api.sink.ElementContext;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * The table, event time and watermark of the rows in an unfinished batch, if they came from a
 * program's objects.
 */
public final class ElementMetadata {
  private List<TableRef> destinations = new ArrayList<>();
  private long[] eventTimes = {};
  private int timed;
  private long watermark = ElementContext.NO_TIME;
  private @Nullable TableRef destination;
  private long eventTime = ElementContext.NO_TIME;

  /** Says what the rows from here on get. */
  void next(@Nullable TableRef table, ElementContext context) {
    destination = table;
    eventTime = context.eventTime();
    watermark = context.watermark();
  }

  public Optional<TableRef> destination() {
    return Optional.ofNullable(destination);
  }

  /** Returns the table that a row came with, if it did. */
  public Optional<TableName> tableOf(int row) {
    return destinations.isEmpty()
        ? Optional.empty()
        : Optional.of(destinations.get(row).tableName());
  }

  void label(int row) {
    if (destination != null) {
      destinations.add(destination);
    }
    if (eventTime != ElementContext.NO_TIME) {
      if (row >= eventTimes.length) {
        eventTimes = Arrays.copyOf(eventTimes, 2 * row + 1);
      }
      Arrays.fill(eventTimes, timed, row, ElementContext.NO_TIME);
      eventTimes[row] = eventTime;
      timed = row + 1;
    }
  }

  /** Returns the changes of a finished batch, or null if it is a plain snapshot. */
  @Nullable Changes takeChanges(List<Operation> operations, int rows, BufferAllocator allocator) {
    if (timed == 0 && watermark == ElementContext.NO_TIME) {
      return operations.isEmpty() ? null : Changes.of(operations);
    }
    return new Changes(
        operations.isEmpty() ? Collections.nCopies(rows, Operation.SNAPSHOT) : operations,
        List.of(),
        Optional.empty(),
        timed == 0 ? Optional.empty() : Optional.of(takeEventTimes(rows, allocator)),
        Optional.empty(),
        Optional.of(watermark)
            .filter(at -> at != ElementContext.NO_TIME)
            .map(Instant::ofEpochMilli));
  }

  public void leaveOut(BitSet rows) {
    if (!destinations.isEmpty()) {
      destinations =
          IntStream.range(0, destinations.size())
              .filter(row -> !rows.get(row))
              .mapToObj(destinations::get)
              .collect(Collectors.toCollection(ArrayList::new));
    }
  }

  public List<TableRef> takeDestinations() {
    List<TableRef> taken = destinations;
    destinations = new ArrayList<>(taken.size());
    return taken;
  }

  private Column takeEventTimes(int rows, BufferAllocator allocator) {
    try (ColumnBuilder times =
        new ColumnBuilder(ColumnType.INSTANT.field("event_time", true), allocator)) {
      for (int row = 0; row < rows; row++) {
        // Flink stamps what a global window emits with the end of time.
        long millis = row < timed ? eventTimes[row] : ElementContext.NO_TIME;
        if (millis > Long.MIN_VALUE / 1000 && millis < Long.MAX_VALUE / 1000) {
          times.putLong(millis * 1000);
        } else {
          times.putNull();
        }
      }
      timed = 0;
      return times.finish();
    }
  }
}
