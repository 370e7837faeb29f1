package dev.outfall.flink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.internal.EncodingConverter;
import dev.outfall.api.sink.DestinationResolver;
import dev.outfall.api.sink.ElementConverter;
import dev.outfall.api.sink.ElementSink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.cluster.ClusterOptions;
import dev.outfall.engine.cluster.ClusterSink;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.ToIntFunction;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsCommitter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreCommitTopology;
import org.apache.flink.streaming.api.connector.sink2.SupportsPreWriteTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.runtime.partitioner.GlobalPartitioner;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;

/**
 * A Flink sink around any Outfall sink. Its writers apply and prepare, and one commit per
 * checkpoint shows all of their work. The options are the flags of {@code outfall run} without
 * their dashes, with the address as {@code to} and a connector's option as {@code sink.KEY}.
 *
 * <pre>{@code
 * orders.sinkTo(OutfallSink.of(Rows.converter("orders", Order.class, "id"),
 *     Map.of("to", "postgresql://me@host/shop", "name", "orders"))).uid("orders");
 * }</pre>
 */
public final class OutfallSink<T>
    implements Sink<T>,
        SupportsWriterState<T, VersionedBytes>,
        SupportsPreWriteTopology<T>,
        SupportsPreCommitTopology<VersionedBytes, VersionedBytes>,
        SupportsCommitter<VersionedBytes> {
  private static final long serialVersionUID = 1L;

  private final ClusterSink<T> batch;
  // Where there is one, the writers take what it sends, though they are typed as for elements.
  private final @Nullable ElementEncoder<T> encoder;
  // Both are settled when Flink builds the job's graph, which is before it serializes this.
  private ClusterSink<T> target;
  private String run = "";
  private int input = -1;

  private OutfallSink(ClusterSink<T> sink, @Nullable ElementEncoder<T> encoder) {
    this.encoder = encoder;
    batch = sink;
    target = sink;
    if (sink.ordersByKey()
        && (sink.converter().keyHash().isEmpty()
            || (sink.policy().mode().needsKey()
                && !sink.inputKey().equals(sink.converter().resource().key())))) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "the converter has no hash of the key "
                  + sink.policy().key()
                  + ", so the order of a key's rows would be lost")
          .during("write to " + sink)
          .hint("Give the converter that key, and a keyHash.");
    }
  }

  /** Takes a changelog. Given the option {@code key} it is merged, and otherwise appended. */
  public static OutfallSink<RowData> ofRows(RowType type, Map<String, String> options) {
    return ofRows(ClusterSink.UNNAMED, type, options, false);
  }

  static OutfallSink<RowData> ofRows(
      String table, RowType type, Map<String, String> options, boolean ofQuery) {
    List<String> key = ClusterOptions.keyOf(options).orElse(List.of());
    Map<String, String> all = withMode(options, !key.isEmpty());
    return of(
        new RowDataConverter(
            table,
            type,
            key,
            ClusterOptions.modeOf(all),
            ofQuery && all.containsKey("version-column")),
        all);
  }

  /** Takes any elements, for the converter's table or those that the option {@code into} names. */
  public static <T> OutfallSink<T> of(ElementConverter<T> converter, Map<String, String> options) {
    return of(converter, new DestinationResolver.Fixed<>(converter.resource().name()), options);
  }

  /** Takes any elements, each for the table that the resolver chooses. */
  public static <T> OutfallSink<T> of(
      ElementConverter<T> converter, DestinationResolver<T> resolver, Map<String, String> options) {
    return new OutfallSink<>(
        ClusterSink.of(
            withMode(options, !converter.resource().key().isEmpty()), converter, resolver),
        null);
  }

  /** Wraps what a connector's builder made. A streaming job needs the option {@code name}. */
  @SuppressWarnings("unchecked") // Flink lets no step before a sink's writers change the type.
  public static <T> OutfallSink<T> of(ElementSink<T> sink, Map<String, String> options) {
    if (sink.converter() instanceof EncodingConverter<T> converter
        && converter.keyHash().isPresent()) {
      ElementEncoder<T> encoder = new ElementEncoder<>(converter, sink.resolver());
      ClusterSink<?> ofEncoded = ClusterSink.of(encoder.behind(sink), options);
      return new OutfallSink<>((ClusterSink<T>) ofEncoded, encoder);
    }
    return new OutfallSink<>(ClusterSink.of(sink, options), null);
  }

  static Map<String, String> withMode(Map<String, String> options, boolean hasKey) {
    return ClusterOptions.withMode(
        options, hasKey, WriteMode.MERGE, WriteMode.UPSERT, WriteMode.APPEND);
  }

  /** Returns the key by its names at the destination. */
  List<String> key() {
    return batch.policy().key();
  }

  @Override
  public DataStream<T> addPreWriteTopology(DataStream<T> elements) {
    if (input >= 0 && input != elements.getId()) {
      throw new OutfallException(ErrorCode.USAGE, "this OutfallSink already serves another stream")
          .during("write to " + batch)
          .hint("Make one for each stream, or union the streams.");
    }
    input = elements.getId();
    run = UUID.randomUUID().toString();
    target = JobKind.fit(batch, elements);
    return partition(encoded(elements));
  }

  @SuppressWarnings("unchecked") // As in of.
  private DataStream<T> encoded(DataStream<T> elements) {
    DataStream<?> sent = encoder == null ? elements : encoder.encode(elements, "outfall-encode");
    return (DataStream<T>) sent;
  }

  private DataStream<T> partition(DataStream<T> elements) {
    if (!target.ordersByKey()) {
      return elements;
    }
    KeyHash<T> key = new KeyHash<>(target.converter());
    // Unaligned checkpoints take no partitioner of ours. But keyBy hashes twice, and in batch mode
    // would sort a key's rows out of their order.
    return target.isStreaming()
            && elements
                .getExecutionEnvironment()
                .getCheckpointConfig()
                .isUnalignedCheckpointsEnabled()
        ? elements.keyBy(key)
        : elements.partitionCustom(
            (hash, writers) -> Math.floorMod((hash * 0x9E3779B9) >>> 8, writers), key);
  }

  @Override
  public SinkWriter<T> createWriter(WriterInitContext context) {
    return restoreWriter(context, List.of());
  }

  @Override
  public StatefulSinkWriter<T, VersionedBytes> restoreWriter(
      WriterInitContext context, Collection<VersionedBytes> state) {
    return new FlinkWriter<>(target, run + "-" + context.getJobInfo().getJobId(), context, state);
  }

  @Override
  public DataStream<CommittableMessage<VersionedBytes>> addPreCommitTopology(
      DataStream<CommittableMessage<VersionedBytes>> prepared) {
    GlobalPartitioner<CommittableMessage<VersionedBytes>> toOne = new GlobalPartitioner<>();
    // A barrier that overtook prepared work would leave it out of its checkpoint's commit.
    toOne.disableUnalignedCheckpoints();
    SingleOutputStreamOperator<CommittableMessage<VersionedBytes>> commits =
        new DataStream<>(
                prepared.getExecutionEnvironment(),
                new PartitionTransformation<>(prepared.getTransformation(), toOne))
            .transform("Outfall commit", prepared.getType(), new CommitOperator(target, run))
            .setParallelism(1)
            .setMaxParallelism(1);
    // Flink refuses an id here unless the sink has one, which its writers then bear.
    boolean identified = prepared.getTransformation().getInputs().get(0).getUid() != null;
    // Chained to it, Flink's own committer would share its limit of one, and refuse to be rescaled.
    return (identified ? commits.uid("outfall-commit") : commits).rebalance();
  }

  /** Flink's own committers get nothing: there is one per writer, and a commit has to be one. */
  @Override
  public Committer<VersionedBytes> createCommitter(CommitterInitContext context) {
    return new Committer<>() {
      @Override
      public void commit(Collection<CommitRequest<VersionedBytes>> requests) {
        if (!requests.isEmpty()) {
          throw new IllegalStateException("Prepared work passed the commit operator");
        }
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public SimpleVersionedSerializer<VersionedBytes> getWriterStateSerializer() {
    return new VersionedBytesSerializer();
  }

  @Override
  public SimpleVersionedSerializer<VersionedBytes> getWriteResultSerializer() {
    return new VersionedBytesSerializer();
  }

  @Override
  public SimpleVersionedSerializer<VersionedBytes> getCommittableSerializer() {
    return new VersionedBytesSerializer();
  }

  private static final class KeyHash<T> implements KeySelector<T, Integer> {
    private static final long serialVersionUID = 1L;

    private final ElementConverter<T> converter;
    private transient @Nullable ToIntFunction<T> hash;

    KeyHash(ElementConverter<T> converter) {
      this.converter = converter;
    }

    @Override
    public Integer getKey(T element) {
      if (hash == null) {
        hash = converter.keyHash().orElseThrow();
      }
      return hash.applyAsInt(element);
    }
  }
}
