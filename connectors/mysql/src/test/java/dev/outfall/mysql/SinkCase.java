package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.outfall.api.Address;
import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ColumnType;
import dev.outfall.api.FieldNote;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.ManualContext;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Database;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.mysql.client.MysqlConnector;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.sink.MysqlSink;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.AfterEach;

/** A fresh database, and ways to write to it whose Arrow memory must all be freed. */
abstract class SinkCase {
  final Flavour flavour;
  final Database to;
  final BufferAllocator memory = new RootAllocator();

  SinkCase(Flavour flavour) {
    this.flavour = flavour;
    to = MysqlServer.shared(flavour).newDatabase();
  }

  @AfterEach
  void nothingLeaked() {
    memory.close();
  }

  /** Returns a table with the key id, and further fields. */
  static Resource table(String name, Field... fields) {
    return new Resource(
        TableName.of(name),
        Stream.concat(Stream.of(ColumnType.INT32.field("id", false)), Stream.of(fields)).toList(),
        List.of("id"));
  }

  static Field text(String name) {
    return ColumnType.TEXT.field(name, true);
  }

  static Field noted(Field field, String type) {
    return FieldNote.typeIn("mysql").on(field, type);
  }

  static List<Object> row(Object... values) {
    return Arrays.asList(values);
  }

  Pipeline load(Resource resource, List<?>... rows) {
    return Pipeline.from(Rows.of(resource, List.of(rows)))
        .to(to.address())
        .allocator(memory)
        .retryFor(Duration.ZERO);
  }

  static OutfallException refused(Runnable work) {
    OutfallException error = catchThrowableOfType(OutfallException.class, work::run);
    assertThat(error).as("the error").isNotNull();
    return error;
  }

  Steps fullRead() {
    return new Steps(to.address(), new ManualContext(SinkContext.Role.BOTH).inFullRead(), 0);
  }

  Steps stream() {
    return new Steps(to.address(), new ManualContext(SinkContext.Role.BOTH), Long.MAX_VALUE);
  }

  Steps tolerant() {
    return new Steps(to.address(), new ManualContext(SinkContext.Role.BOTH).tolerant(), 0);
  }

  /** Takes one instance of the sink through its steps by hand. */
  static final class Steps implements AutoCloseable {
    final MysqlSink sink;
    final ManualContext context;
    final Optional<Progress> found;
    private long epoch;

    Steps(String address, ManualContext context, long heldBytes) {
      this.context = context;
      Options options = Options.of(MysqlConnector.CONNECTION_OPTIONS, Map.of("lock-timeout", "4m"));
      sink = new MysqlSink(Server.of(new Address(address), options), heldBytes);
      found = sink.open(context);
      epoch = found.map(progress -> progress.epoch().number() + 1).orElse(0L);
    }

    Steps write(Resource resource, WriteMode mode, List<?>... rows) {
      return write(resource, WritePolicy.of(mode, resource.key()), null, rows);
    }

    /** Merges rows, whose operations are given by their initials. */
    Steps merge(Resource resource, String operations, List<?>... rows) {
      return write(
          resource, WritePolicy.of(WriteMode.MERGE, resource.key()), changes(operations), rows);
    }

    static Changes changes(String operations) {
      Map<Character, Operation> named =
          Map.of(
              'i',
              Operation.INSERT,
              'u',
              Operation.UPDATE,
              'd',
              Operation.DELETE,
              't',
              Operation.TRUNCATE);
      return Changes.of(operations.chars().mapToObj(c -> named.get((char) c)).toList());
    }

    Steps write(Resource resource, WritePolicy policy, Changes changes, List<?>... rows) {
      sink.ensureSchema(resource, policy);
      Batch batch = context.batch(resource, List.of(rows), changes);
      try {
        sink.apply(batch, policy);
      } finally {
        batch.release();
      }
      return this;
    }

    /** Returns the values of each rejected row. */
    List<List<Object>> rejected() {
      return context.rejectedRows.stream().map(row -> row.subList(1, row.size())).toList();
    }

    Commit prepare() {
      Epoch current = new Epoch(context.pipeline(), "lineage", epoch++);
      sink.prepare(current);
      return new Commit(
          current,
          List.of(),
          Optional.of(Checkpoint.START).filter(unused -> context.checkpointed()));
    }

    void commit() {
      CommitOutcome outcome = sink.commit(prepare());
      if (outcome instanceof CommitOutcome.Failed failed) {
        throw failed.error();
      }
      assertThat(outcome).isEqualTo(CommitOutcome.COMMITTED);
    }

    @Override
    public void close() {
      sink.close();
      context.close();
    }
  }
}
