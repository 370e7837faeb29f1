package dev.outfall.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.DestinationResolver;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.cluster.ClusterOptions;
import dev.outfall.engine.cluster.ClusterSink;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.distributions.Distributions;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.SortDirection;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/** One write, as it is planned on the driver. */
final class OutfallWrite implements RequiresDistributionAndOrdering {
  /** The options with which {@link ForeachBatch} makes a batch write one epoch of a query. */
  static final String QUERY_ID = "_query-id";

  static final String BATCH_ID = "_batch-id";
  static final String WRITE_NUMBER = "_write-number";

  private final ClusterSink<InternalRow> sink;
  private final String lineage;
  private final Optional<Long> batchId;

  OutfallWrite(StructType schema, Map<String, String> given, String writeId) {
    Map<String, String> options = new HashMap<>(given);
    batchId = Optional.ofNullable(options.remove(BATCH_ID)).map(Long::valueOf);
    String number = Objects.requireNonNullElse(options.remove(WRITE_NUMBER), "0");
    // One function may make several writes under one name, each batch of each once.
    // They share the versions of their deletes, by what comes before the first slash.
    lineage =
        Objects.requireNonNullElse(options.remove(QUERY_ID), writeId)
            + "/"
            + UUID.nameUUIDFromBytes(options.getOrDefault("into", "").getBytes(UTF_8))
            + (number.equals("0") ? "" : "/" + number);
    List<String> key = ClusterOptions.keyOf(options).orElse(List.of());
    InternalRowConverter converter = new InternalRowConverter(schema, key);
    sink =
        ClusterSink.of(
            ClusterOptions.withMode(options, !key.isEmpty(), WriteMode.UPSERT, WriteMode.APPEND),
            converter,
            new DestinationResolver.Fixed<>(converter.resource().name()));
    for (String column : sink.inputKey()) {
      if (sink.laterRowWins() && isCollated(schema.apply(column).dataType())) {
        throw new OutfallException(
                ErrorCode.UNSUPPORTED,
                "the key column \"%s\" has a collation, under which Spark mixes the rows of different keys"
                    .formatted(column))
            .during("write to " + sink)
            .hint(
                "Cast its text to STRING COLLATE UTF8_BINARY. If several spellings are one key, first"
                    + " make them equal, as with lower or rtrim.");
      }
    }
  }

  @Override
  public Distribution requiredDistribution() {
    if (!sink.ordersByKey()) {
      return Distributions.unspecified();
    }
    return Distributions.clustered(
        sink.inputKey().stream().map(OutfallWrite::column).toArray(Expression[]::new));
  }

  /** It shows repeated keys, and keeps a key's older rows close to its delete. */
  @Override
  public SortOrder[] requiredOrdering() {
    return Stream.concat(sink.inputKey().stream(), sink.inputVersion().stream())
        .filter(unused -> sink.laterRowWins())
        .map(OutfallWrite::column)
        .map(column -> Expressions.sort(column, SortDirection.ASCENDING))
        .toArray(SortOrder[]::new);
  }

  @Override
  public BatchWrite toBatch() {
    return new DriverSide(
        batchId.isPresent() ? sink.streaming() : sink, lineage, batchId.orElse(0L));
  }

  @Override
  public StreamingWrite toStreaming() {
    return new DriverSide(sink.streaming(), lineage, 0);
  }

  @Override
  public String description() {
    return "outfall " + sink.policy().mode() + " to " + sink;
  }

  private static boolean isCollated(DataType type) {
    return type.existsRecursively(
        part ->
            part instanceof UserDefinedType<?> own
                ? isCollated(own.sqlType())
                : part instanceof StringType text && !text.supportsBinaryEquality());
  }

  private static Expression column(String name) {
    return Expressions.column("`" + name.replace("`", "``") + "`");
  }
}
