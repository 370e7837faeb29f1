package dev.outfall.flink;

import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.ElementContext;
import dev.outfall.api.sink.Epoch;
import dev.outfall.engine.cluster.ClusterSink;
import dev.outfall.engine.cluster.ClusterWriter;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ToLongFunction;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.operators.ProcessingTimeService;
import org.apache.flink.api.connector.sink2.CommittingSinkWriter;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.metrics.Counter;
import org.apache.flink.metrics.groups.SinkWriterMetricGroup;
import org.apache.flink.table.data.RowData;
import org.apache.flink.types.RowKind;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One subtask's writer. An epoch has the number of the checkpoint that ends it. */
final class FlinkWriter<T>
    implements StatefulSinkWriter<T, VersionedBytes>, CommittingSinkWriter<T, VersionedBytes> {
  private static final Logger LOG = LoggerFactory.getLogger(OutfallSink.class);

  private final ClusterSink<T> target;
  private final ClusterWriter<T> writer;
  private final String lineage;
  private final Optional<VersionedBytes> masks;
  private final TaskInfo task;
  private final SinkWriterMetricGroup metrics;
  private final ProcessingTimeService time;
  private final Times times = new Times();
  private final Set<String> gauges = new HashSet<>();
  private ClusterWriter.Totals reported;
  private boolean retracting;
  private boolean ended;
  private boolean closed;

  /** One share of the writers' state. */
  record State(String lineage, Optional<VersionedBytes> buffer, Optional<VersionedBytes> masks) {
    private static final int VERSION = 2;

    VersionedBytes toBytes() {
      return VersionedBytes.write(
          masks.isEmpty() ? 1 : VERSION,
          out -> {
            out.writeUTF(lineage);
            out.writeBoolean(buffer.isPresent());
            if (buffer.isPresent()) {
              buffer.get().writeTo(out);
            }
            if (masks.isPresent()) {
              masks.get().writeTo(out);
            }
          });
    }

    static State of(VersionedBytes stored) {
      return stored.read(
          VERSION,
          in ->
              new State(
                  in.readUTF(),
                  in.readBoolean() ? Optional.of(VersionedBytes.readFrom(in)) : Optional.empty(),
                  stored.version() > 1
                      ? Optional.of(VersionedBytes.readFrom(in))
                      : Optional.empty()));
    }
  }

  private static final class Times implements ElementContext {
    long eventTime;
    long watermark;

    @Override
    public long eventTime() {
      return eventTime;
    }

    @Override
    public long watermark() {
      return watermark;
    }
  }

  FlinkWriter(
      ClusterSink<T> target,
      String freshLineage,
      WriterInitContext context,
      Collection<VersionedBytes> restored) {
    this.target = target;
    task = context.getTaskInfo();
    metrics = context.metricGroup();
    time = context.getProcessingTimeService();
    List<State> states = restored.stream().map(State::of).toList();
    lineage = states.isEmpty() ? freshLineage : states.get(0).lineage();
    masks = target.holdToMasks(lineage, states.stream().findFirst().flatMap(State::masks));
    long first = target.isStreaming() ? context.getRestoredCheckpointId().orElse(0) + 1 : 0;
    writer =
        target.openWriter(
            task.getIndexOfThisSubtask(),
            task.getNumberOfParallelSubtasks(),
            task.getAttemptNumber(),
            new Epoch(target.name(), lineage, first),
            LOG::warn);
    reported = writer.totals();
    try {
      writer.restoreBuffers(states.stream().flatMap(state -> state.buffer().stream()).toList());
      writer.restoreDeletes(
          Optional.of(new Epoch(target.name(), lineage, first - 1))
              .filter(unused -> !states.isEmpty()));
      metrics.setCurrentSendTimeGauge(() -> writer.totals().lastSend().toMillis());
      tick(time.getCurrentProcessingTime());
    } catch (RuntimeException e) {
      writer.close();
      throw e;
    }
  }

  @Override
  public void write(T element, Context context) {
    Long timestamp = context.timestamp();
    times.eventTime = timestamp == null ? ElementContext.NO_TIME : timestamp;
    times.watermark = context.currentWatermark();
    if (!retracting
        && target.converter() instanceof RowDataConverter
        && ((RowData) element).getRowKind() == RowKind.UPDATE_BEFORE) {
      retracting = true;
      writer.expectRetractions();
    }
    writer.write(element, times);
  }

  @Override
  public void flush(boolean endOfInput) {
    ended = endOfInput;
  }

  @Override
  public Collection<VersionedBytes> prepareCommit() {
    Optional<VersionedBytes> prepared = ended ? writer.prepare() : writer.prepareToSave();
    report();
    return prepared.stream().toList();
  }

  @Override
  public List<VersionedBytes> snapshotState(long checkpointId) {
    writer.begin(new Epoch(target.name(), lineage, checkpointId + 1));
    // Flink deals these out, and each writer must get one, however many there will be.
    int shares = task.getMaxNumberOfParallelSubtasks();
    List<VersionedBytes> state =
        new ArrayList<>(
            Collections.nCopies(
                shares / task.getNumberOfParallelSubtasks(),
                new State(lineage, Optional.empty(), masks).toBytes()));
    state.add(new State(lineage, writer.saveBuffer(), masks).toBytes());
    return state;
  }

  @Override
  public void close() {
    closed = true;
    writer.close();
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Flink fails the task if the timer throws.
  private void tick(long now) {
    if (!closed && !ended) {
      time.registerTimer(
          now + writer.tick().toMillis(), unused -> tick(time.getCurrentProcessingTime()));
      report();
    }
  }

  private void report() {
    ClusterWriter.Totals totals = writer.totals();
    count(metrics.getNumRecordsSendCounter(), totals, ClusterWriter.Totals::rowsWritten);
    count(metrics.getNumBytesSendCounter(), totals, ClusterWriter.Totals::bytesWritten);
    count(metrics.getNumRecordsSendErrorsCounter(), totals, ClusterWriter.Totals::rowsRejected);
    reported = totals;
    for (String name : totals.counters().keySet()) {
      if (gauges.add(name)) {
        metrics.addGroup("outfall").gauge(name, () -> writer.totals().counters().get(name));
      }
    }
  }

  private void count(
      Counter counter, ClusterWriter.Totals now, ToLongFunction<ClusterWriter.Totals> total) {
    counter.inc(total.applyAsLong(now) - total.applyAsLong(reported));
  }
}
