package dev.outfall.spark;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import dev.outfall.engine.cluster.ClusterSink;
import dev.outfall.engine.cluster.ClusterWriter;
import java.time.Instant;
import java.util.Optional;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes each task's writer, on its executor. */
record TaskSide(
    ClusterSink<InternalRow> sink, String lineage, long number, int writers, Instant time)
    implements DataWriterFactory, StreamingDataWriterFactory {
  private static final Logger LOG = LoggerFactory.getLogger(OutfallProvider.class);

  /** What one attempt of a task prepared. */
  record Prepared(@Nullable VersionedBytes bytes) implements WriterCommitMessage {}

  TaskSide of(int partitions) {
    return new TaskSide(sink, lineage, number, partitions, Instant.now());
  }

  Epoch epoch(long batchId) {
    return new Epoch(sink.name(), lineage, batchId);
  }

  @Override
  public DataWriter<InternalRow> createWriter(int partition, long task) {
    return createWriter(partition, task, number);
  }

  @Override
  public DataWriter<InternalRow> createWriter(int partition, long task, long batchId) {
    if ("true".equals(TaskContext.get().getLocalProperty("__is_continuous_processing"))) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED,
              "a continuous trigger does not send the same rows again after a failure")
          .during("write to " + sink)
          .hint("Use a trigger of micro-batches.");
    }
    ClusterWriter<InternalRow> writer =
        sink.openWriter(
            partition, writers, TaskContext.get().attemptNumber(), epoch(batchId), LOG::warn);
    writer.shareTime(time);
    try {
      if (sink.laterRowWins()) {
        writer.expectShuffledKeys();
      }
      writer.restoreDeletes(Optional.empty());
    } catch (RuntimeException e) {
      writer.close();
      throw e;
    }
    return new Writer(writer);
  }

  private record Writer(ClusterWriter<InternalRow> writer) implements DataWriter<InternalRow> {
    @Override
    public void write(InternalRow row) {
      writer.write(row);
    }

    @Override
    public WriterCommitMessage commit() {
      return new Prepared(writer.prepare().orElse(null));
    }

    /** Spark closes the writer next, which drops what is not prepared. */
    @Override
    public void abort() {}

    @Override
    public void close() {
      writer.close();
    }
  }
}
