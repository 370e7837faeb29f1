package dev.outfall.kinesis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Address;
import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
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
import dev.outfall.fixtures.KinesisProxy;
import dev.outfall.fixtures.KinesisServer;
import dev.outfall.fixtures.ManualContext;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A fresh stream behind a proxy that is healthy until a test says otherwise. */
abstract class KinesisCase {
  static final Resource ORDERS =
      Resource.of(
          "orders", ColumnType.INT64.field("id", true), ColumnType.TEXT.field("name", true));
  static final Epoch EPOCH = new Epoch("p", "l", 0);

  final KinesisServer server = KinesisServer.shared();
  final String stream = server.newStream(4);
  final ManualContext context = new ManualContext(SinkContext.Role.WRITER);
  KinesisProxy proxy;

  @BeforeEach
  void startProxy() throws IOException {
    proxy = new KinesisProxy(server, 7);
  }

  @AfterEach
  void stopProxy() {
    proxy.close();
    context.close();
  }

  Pipeline orders(List<?>... rows) {
    return from(ORDERS, List.of(rows));
  }

  Pipeline from(Resource resource, Iterable<? extends List<?>> rows) {
    return Pipeline.from(Rows.of(resource, rows))
        .to("kinesis://" + stream)
        .sinkOption("endpoint", proxy.endpoint());
  }

  /** Opens a sink on the manual context. Options come as names and values in turn. */
  Sink open(String... options) {
    Map<String, String> values = new HashMap<>(Map.of("endpoint", proxy.endpoint()));
    for (int i = 0; i < options.length; i += 2) {
      values.put(options[i], options[i + 1]);
    }
    KinesisFactory factory = new KinesisFactory();
    Sink sink =
        factory.create(new Address("kinesis://" + stream), Options.of(factory.options(), values));
    sink.open(context);
    return sink;
  }

  void apply(Sink sink, Resource resource, Changes changes, List<?>... rows) {
    WritePolicy policy = WritePolicy.of(WriteMode.APPEND, resource.key());
    sink.ensureSchema(resource, policy);
    Batch batch = context.batch(resource, List.of(rows), changes);
    try {
      sink.apply(batch, policy);
    } finally {
      batch.release();
    }
  }

  List<String> texts() {
    return server.read(stream).stream().map(KinesisServer.Stored::text).toList();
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
