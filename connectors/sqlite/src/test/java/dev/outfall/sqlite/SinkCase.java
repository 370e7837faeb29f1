package dev.outfall.sqlite;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.VersionRule;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.sqlite.sink.SqliteSink;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;

/** Takes a checkpointed sink through its steps by hand, for the table t. */
abstract class SinkCase extends SqliteCase {
  static final TableName T = TableName.of("t");
  static final Field ID = ColumnType.INT64.field("id", false);
  static final Field V = ColumnType.TEXT.field("v", true);
  private final List<Sink> opened = new ArrayList<>();

  @AfterEach
  void closeSinks() {
    opened.forEach(Sink::close);
  }

  static WritePolicy policy(WriteMode mode, String... key) {
    return WritePolicy.of(mode, List.of(key));
  }

  static WritePolicy versioned(WriteMode mode) {
    return new WritePolicy(mode, List.of("id"), new VersionRule.HighestValue("v"), false, false);
  }

  static Commit commitOf(long number) {
    VersionedBytes position = new VersionedBytes(1, new byte[] {(byte) number});
    return new Commit(
        new Epoch("p", "l", number), List.of(), Optional.of(new Checkpoint(Map.of(T, position))));
  }

  SqliteSink unopened() {
    SqliteSink sink = new SqliteSink(out, Duration.ofMillis(50));
    opened.add(sink);
    return sink;
  }

  /** An open sink. A row may begin with its operation. */
  final class Writer {
    final SqliteSink sink = unopened();
    final Optional<Progress> found = sink.open(new Context(allocator));
    private final WritePolicy policy;
    private Resource resource;
    private long epoch = found.map(progress -> progress.epoch().number() + 1).orElse(0L);

    Writer(WritePolicy policy, Field... fields) {
      this.policy = policy;
      resource = new Resource(T, List.of(fields), policy.key());
      sink.ensureSchema(resource, policy);
    }

    void follow(List<SchemaChange> changes, Field... fields) {
      resource = new Resource(T, List.of(fields), policy.key());
      sink.follow(T, changes);
      sink.ensureSchema(resource, policy);
    }

    void epoch(List<?>... rows) {
      apply(rows);
      assertThat(commit(epoch++)).isEqualTo(CommitOutcome.COMMITTED);
    }

    CommitOutcome commit(long number) {
      sink.prepare(commitOf(number).epoch());
      return sink.commit(commitOf(number));
    }

    void apply(List<?>... rows) {
      List<Column> columns = new ArrayList<>();
      for (int i = 0; i < resource.fields().size(); i++) {
        try (ColumnBuilder builder = new ColumnBuilder(resource.fields().get(i), allocator)) {
          for (List<?> row : rows) {
            builder.put(row.get(row.size() - resource.fields().size() + i));
          }
          columns.add(builder.finish());
        }
      }
      List<Operation> operations =
          Stream.of(rows)
              .map(row -> row.get(0) instanceof Operation given ? given : Operation.INSERT)
              .toList();
      Batch batch =
          new Batch(
              resource,
              new Batch.Origin("", 0, 0),
              rows.length,
              columns,
              Changes.of(operations),
              null);
      try {
        sink.apply(batch, policy);
      } finally {
        batch.release();
      }
    }
  }

  private record Context(BufferAllocator allocator) implements SinkContext {
    @Override
    public String pipeline() {
      return "p";
    }

    @Override
    public Role role() {
      return Role.BOTH;
    }

    @Override
    public boolean checkpointed() {
      return true;
    }

    @Override
    public int index() {
      return 0;
    }

    @Override
    public int attempt() {
      return 0;
    }

    @Override
    public int parallelism() {
      return 1;
    }

    @Override
    public Clock clock() {
      return Clock.fixed(Instant.parse("2024-05-06T07:08:09Z"), ZoneOffset.UTC);
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable task) {
      throw new AssertionError("The sink needs no timer");
    }

    @Override
    public LongAdder counter(String name) {
      return new LongAdder();
    }

    @Override
    public void reject(Batch batch, int row, String reason) {
      throw batch.badRow(row, reason);
    }

    @Override
    public void warn(String message) {
      throw new AssertionError(message);
    }
  }
}
