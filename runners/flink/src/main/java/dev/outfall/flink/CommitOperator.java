package dev.outfall.flink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Epoch;
import dev.outfall.engine.cluster.ClusterCommitter;
import dev.outfall.engine.cluster.ClusterSink;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.metrics.groups.SinkCommitterMetricGroup;
import org.apache.flink.runtime.metrics.groups.InternalSinkCommitterMetricGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableWithLineage;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.util.SimpleVersionedListState;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * The job's one committer. It keeps what the writers prepared in its state until the checkpoint is
 * complete. A notice that is missed is made up for by the next, or by a restore.
 */
final class CommitOperator extends AbstractStreamOperator<CommittableMessage<VersionedBytes>>
    implements OneInputStreamOperator<
            CommittableMessage<VersionedBytes>, CommittableMessage<VersionedBytes>>,
        BoundedOneInput {
  private static final long serialVersionUID = 1L;

  private final ClusterSink<?> target;
  private final String run;
  private transient @Nullable Running running;

  /** What exists only on the task manager. */
  private record Running(
      ListState<VersionedBytes> state,
      PendingCommits pending,
      ClusterCommitter committer,
      SinkCommitterMetricGroup metrics) {}

  CommitOperator(ClusterSink<?> target, String run) {
    this.target = target;
    this.run = run;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    ListState<VersionedBytes> state =
        new SimpleVersionedListState<>(
            context
                .getOperatorStateStore()
                .getListState(
                    new ListStateDescriptor<>(
                        "outfall-pending", BytePrimitiveArraySerializer.INSTANCE)),
            new VersionedBytesSerializer());
    Iterator<VersionedBytes> stored = state.get().iterator();
    PendingCommits pending =
        stored.hasNext()
            ? PendingCommits.of(stored.next())
            : new PendingCommits(run + "-" + getRuntimeContext().getJobInfo().getJobId());
    Running now =
        new Running(
            state,
            pending,
            target.committer(LOG::warn),
            InternalSinkCommitterMetricGroup.wrap(getMetricGroup()));
    running = now;
    now.metrics().setCurrentPendingCommittablesGauge(pending::size);
    Epoch restored = epoch(context.getRestoredCheckpointId().orElse(0));
    if (target.isStreaming()) {
      now.committer().resume(restored);
    }
    pending.commitUpTo(Long.MAX_VALUE, this::commit);
    if (target.keepsDeletes() && context.isRestored()) {
      // The writers wait for this epoch, which tells them that the checkpoint has all deletes.
      now.committer().commit(restored, List.of());
    }
  }

  @Override
  public void processElement(StreamRecord<CommittableMessage<VersionedBytes>> record) {
    if (record.getValue() instanceof CommittableWithLineage<VersionedBytes> prepared) {
      running().pending().add(prepared.getCommittable());
      running().metrics().getNumCommittablesTotalCounter().inc();
    }
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    if (target.isStreaming()) {
      running().pending().endEpoch(epoch(context.getCheckpointId()));
    } else if (target.waitsForCommit()) {
      // The writers have prepared for it, and a job that is restored from it could not commit that.
      throw new OutfallException(
              ErrorCode.USAGE, "a job without checkpoints cannot take a savepoint")
          .during("write to " + target)
          .hint("Set execution.checkpointing.interval.");
    }
    running().state().update(List.of(running().pending().toBytes()));
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId) throws Exception {
    super.notifyCheckpointComplete(checkpointId);
    running().pending().commitUpTo(checkpointId, this::commit);
  }

  /** A streaming job has a final checkpoint after this. */
  @Override
  public void endInput() {
    if (!target.isStreaming()) {
      running().pending().endEpoch(epoch(0));
      running().pending().commitUpTo(0, this::commit);
    }
  }

  @Override
  public void close() throws Exception {
    if (running != null) {
      running.committer().close();
    }
    super.close();
  }

  private void commit(Epoch epoch, List<VersionedBytes> prepared) {
    SinkCommitterMetricGroup metrics = running().metrics();
    try {
      boolean own =
          epoch.pipeline().equals(target.name()) && (target.isStreaming() || epoch.number() == 0);
      boolean fresh =
          own ? running().committer().commit(epoch, prepared) : commitAsBefore(epoch, prepared);
      (fresh
              ? metrics.getNumCommittablesSuccessCounter()
              : metrics.getNumCommittablesAlreadyCommittedCounter())
          .inc(prepared.size());
    } catch (RuntimeException e) {
      metrics.getNumCommittablesFailureCounter().inc(prepared.size());
      throw e;
    }
  }

  /** Only the name under which an epoch was prepared knows whether it has been committed. */
  private boolean commitAsBefore(Epoch epoch, List<VersionedBytes> prepared) {
    try (ClusterCommitter former =
        target.named(epoch.pipeline()).streaming().committer(LOG::warn)) {
      return former.commit(epoch, prepared);
    }
  }

  private Epoch epoch(long number) {
    return new Epoch(target.name(), running().pending().lineage(), number);
  }

  private Running running() {
    return requireNonNull(running);
  }
}
