package dev.outfall.bigtable;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.cloud.bigtable.admin.v2.models.CreateTableRequest;
import dev.outfall.api.Address;
import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.Rows;
import dev.outfall.fixtures.BigtableProxy;
import dev.outfall.fixtures.BigtableServer;
import dev.outfall.fixtures.ManualContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A fresh instance behind a proxy that is healthy until a test says otherwise. */
abstract class BigtableCase {
  static final Resource ORDERS =
      Resource.of(
              "orders", ColumnType.INT64.field("id", false), ColumnType.TEXT.field("name", true))
          .withKey(List.of("id"));
  static final Epoch EPOCH = new Epoch("p", "l", 0);

  final BigtableServer.Instance instance = BigtableServer.shared().newInstance();
  final ManualContext context = new ManualContext(SinkContext.Role.WRITER);
  BigtableProxy proxy;
  @TempDir Path folder;

  @BeforeEach
  void startProxy() throws IOException {
    proxy = new BigtableProxy(BigtableServer.shared());
  }

  @AfterEach
  void stopProxy() {
    proxy.close();
    instance.close();
    context.close();
  }

  Pipeline orders(List<?>... rows) {
    return from(ORDERS, List.of(rows));
  }

  Pipeline from(Resource resource, Iterable<? extends List<?>> rows) {
    return into(Pipeline.from(Rows.of(resource, rows)));
  }

  Pipeline into(Pipeline pipeline) {
    return pipeline
        .to(instance.address())
        .sinkOption("emulator", proxy.hostAndPort())
        .sinkOption("create", "true");
  }

  /**
   * Makes a table that keeps every version, for a test that counts cells. A family that the sink
   * makes keeps one, and the emulator drops the others at a moment of its own choosing.
   */
  void keepVersions(String table, String... families) throws IOException {
    CreateTableRequest request = CreateTableRequest.of(table);
    List.of(families).forEach(request::addFamily);
    instance.admin().createTable(request);
  }

  TableDestination table(String name) {
    return new TableDestination(BigtableServer.PROJECT, instance.name, name);
  }

  <T> BigtableSink<T> builder() {
    return BigtableSink.<T>builder().table(table("t")).emulator(proxy.hostAndPort());
  }

  /** Opens a sink on the manual context, whose clock stands still. */
  Sink open() {
    BigtableFactory factory = new BigtableFactory();
    Sink sink =
        factory.create(
            new Address(instance.address()),
            Options.of(
                factory.options(), Map.of("emulator", proxy.hostAndPort(), "create", "true")));
    sink.open(context);
    return sink;
  }

  void merge(Sink sink, Operation operation, Object... values) {
    WritePolicy policy = WritePolicy.of(WriteMode.MERGE, ORDERS.key());
    sink.ensureSchema(ORDERS, policy);
    Batch batch = context.batch(ORDERS, List.of(row(values)), Changes.of(List.of(operation)));
    try {
      sink.apply(batch, policy);
    } finally {
      batch.release();
    }
  }

  static List<Object> row(Object... values) {
    return Arrays.asList(values);
  }

  static void assertFails(Pipeline pipeline, ErrorCode code, String... words) {
    assertThatThrownBy(pipeline::run)
        .hasMessageContainingAll(words)
        .isInstanceOfSatisfying(OutfallException.class, e -> assertThat(e.code()).isEqualTo(code));
  }
}
