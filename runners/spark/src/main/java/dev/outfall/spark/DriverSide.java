package dev.outfall.spark;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.engine.cluster.ClusterCommitter;
import dev.outfall.engine.cluster.ClusterSink;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.connector.write.streaming.StreamingDataWriterFactory;
import org.apache.spark.sql.connector.write.streaming.StreamingWrite;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Commits what the tasks prepared. Spark hands it the message of one attempt of each. */
final class DriverSide implements BatchWrite, StreamingWrite {
  private static final Logger LOG = LoggerFactory.getLogger(OutfallProvider.class);

  private final ClusterSink<InternalRow> sink;
  private final TaskSide tasks;
  private boolean inDoubt;

  /** A batch write is the one epoch with this number. */
  DriverSide(ClusterSink<InternalRow> sink, String lineage, long number) {
    this.sink = sink;
    tasks = new TaskSide(sink, lineage, number, 1, Instant.now());
  }

  @Override
  public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
    return tasks(info);
  }

  @Override
  public StreamingDataWriterFactory createStreamingWriterFactory(PhysicalWriteInfo info) {
    return tasks(info);
  }

  /** Any number of attempts may prepare, since only the one whose message arrives is committed. */
  @Override
  public boolean useCommitCoordinator() {
    return false;
  }

  @Override
  public void commit(WriterCommitMessage[] messages) {
    commit(tasks.number(), messages);
  }

  @Override
  public void commit(long batchId, WriterCommitMessage[] messages) {
    List<VersionedBytes> prepared =
        Stream.of(messages)
            .flatMap(message -> Stream.ofNullable(((TaskSide.Prepared) message).bytes()))
            .toList();
    try (ClusterCommitter committer = sink.committer(LOG::warn)) {
      if (sink.isStreaming()) {
        committer.resume(tasks.epoch(batchId));
      }
      if (!committer.commit(tasks.epoch(batchId), prepared)) {
        LOG.info(
            "Batch {} of {} had been committed before, and was not written again.",
            batchId,
            sink.name());
      }
    } catch (OutfallException e) {
      inDoubt = e.code() == ErrorCode.OUTCOME_UNKNOWN;
      throw e;
    }
  }

  @Override
  public void abort(WriterCommitMessage[] messages) {
    if (!sink.isStreaming() && !inDoubt) {
      try (ClusterCommitter committer = sink.committer(LOG::warn)) {
        committer.abort(tasks.epoch(tasks.number()));
      }
    }
  }

  /** Spark runs the batch again, and that commit clears what this try staged. */
  @Override
  public void abort(long batchId, WriterCommitMessage[] messages) {}

  private TaskSide tasks(PhysicalWriteInfo info) {
    if (sink.isStreaming()) {
      QueryMasks.hold(sink, tasks.lineage());
    }
    return tasks.of(info.numPartitions());
  }
}
