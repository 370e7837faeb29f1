package dev.outfall.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext.Role;
import dev.outfall.api.sink.SinkFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** One check's destination, and the sink instances that it uses. Closing it finds any leak. */
final class Trial implements AutoCloseable {
  static final String PIPELINE = "conformance";

  final SinkFactory factory;
  final BufferAllocator allocator = new RootAllocator();
  final List<String> warnings = new CopyOnWriteArrayList<>();
  private final Destination destination;
  private final boolean checkpointed;
  private final List<Attempt> attempts = new ArrayList<>();
  private @Nullable Attempt writing;

  Trial(SinkFactory factory, Destination destination, boolean checkpointed) {
    this.factory = factory;
    this.destination = destination;
    this.checkpointed = checkpointed;
  }

  Sink newSink() {
    Options options = Options.of(factory.options(), destination.options());
    return factory.create(new Address(destination.address()), options);
  }

  /** Returns what a run of the check's pipeline would tell a sink. */
  RunnerContext.Seat seat() {
    return new RunnerContext.Seat(PIPELINE, Role.BOTH, checkpointed, 0, 1);
  }

  /** Makes an instance that is not open yet. */
  Attempt attempt(RunnerContext.Seat seat) {
    Attempt attempt = new Attempt(newSink(), new RunnerContext(seat, allocator, warnings::add));
    attempts.add(attempt);
    return attempt;
  }

  Attempt open() {
    return attempt(seat()).open();
  }

  /** Commits one batch. */
  void write(Table table, Row... rows) {
    writeBatches(table, rows.length == 0 ? List.of() : List.of(List.of(rows)));
  }

  /** Commits an epoch: as a full read, or as the next of a checkpointed run of this table. */
  void writeBatches(Table table, List<List<Row>> batches) {
    if (writing != null && !(checkpointed && writing.writes(table))) {
      writing.close();
      writing = null;
    }
    Attempt attempt = writing == null ? open() : writing;
    writing = attempt;
    attempt.ensure(table);
    batches.forEach(rows -> attempt.apply(table, rows.toArray(Row[]::new)));
    attempt.commit();
  }

  /** Commits one batch in a run of its own, which has ended when this returns. */
  Commit seed(Table table, Row... rows) {
    try (Attempt attempt = open()) {
      attempt.apply(table, rows);
      return attempt.commit();
    }
  }

  /** Commits rows of any columns in a run of its own, which aborts if it is refused. */
  void writeValues(Table table, List<List<@Nullable Object>> rows) {
    try (Attempt attempt = open()) {
      try {
        attempt.apply(table, attempt.batch(table, "", rows, null));
        attempt.commit();
      } catch (OutfallException e) {
        attempt.abort();
        throw e;
      }
    }
  }

  List<List<@Nullable String>> read(Table table) {
    try {
      return destination.read(table.name().name(), table.storedFields());
    } catch (Exception e) {
      throw new AssertionError(
          "The test's Destination.read failed. For a missing table it must return no rows. " + e,
          e);
    }
  }

  List<Row> rows(Table table) {
    return read(table).stream().map(Row::parse).toList();
  }

  void expect(Table table, Row... rows) {
    assertThat(rows(table)).as("the rows of " + table.name()).containsExactlyInAnyOrder(rows);
  }

  /** Asserts what a fresh instance learns as it opens, which fences any other. */
  void expectProgress(Commit last) {
    try (Attempt next = open()) {
      next.expectOpenedAfter(last);
    }
  }

  boolean speaksSql() {
    return destination instanceof SqlDestination;
  }

  void execute(String script) {
    ((SqlDestination) destination).execute(script);
  }

  void expectNoLeak() {
    assertThat(allocator.getAllocatedMemory()).as("bytes that were never released").isZero();
  }

  @Override
  public void close() {
    try (destination) {
      attempts.forEach(Attempt::close);
    }
    expectNoLeak();
    allocator.close();
  }
}
