package dev.outfall.flink;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.sink.ElementSink;
import dev.outfall.fixtures.KinesisProxy;
import dev.outfall.fixtures.KinesisServer;
import dev.outfall.kinesis.KinesisSink;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;

class KinesisTest extends FlinkCase {
  private static final int RECORDS = 3_000;
  private static final AtomicLong SEEN = new AtomicLong();

  // Past this count, elements trickle, so that the job is still running at its savepoint.
  private static volatile long wanted;

  @Test
  void aRestoreWithEntriesStillBufferedAtAnotherParallelismLosesNone() throws IOException {
    KinesisServer server = KinesisServer.shared();
    String stream = server.newStream(2);
    try (KinesisProxy proxy = new KinesisProxy(server, 1)) {
      proxy
          .failRequests(KinesisProxy.Fault.THROTTLE, 0.5)
          .failRequests(KinesisProxy.Fault.STALL, 0.5);
      String savepoint = "";
      // Each job takes over what the last had buffered, and cannot send it either.
      for (int parallelism : new int[] {3, 2}) {
        wanted = SEEN.get() + 200;
        JobID job = submit(job(parallelism, stream, proxy), savepoint);
        int puts = proxy.puts();
        while (SEEN.get() < wanted || proxy.puts() == puts || !allTasksRun(job)) {
          assertThat(CLUSTER.getJobStatus(job).join().isTerminalState()).isFalse();
          LockSupport.parkNanos(5_000_000);
        }
        savepoint =
            CLUSTER
                .triggerSavepoint(
                    job, folder.toUri().toString(), false, SavepointFormatType.CANONICAL)
                .join();
        CLUSTER.cancelJob(job).join();
        await(job);
      }
      assertThat(server.read(stream)).isEmpty();

      proxy.heal();
      wanted = Long.MAX_VALUE;
      SEEN.set(0);
      assertThat(await(submit(job(4, stream, proxy), savepoint))).isEmpty();
    }

    assertThat(SEEN.get())
        .as("elements that came from the source, not from state")
        .isLessThanOrEqualTo(RECORDS - 400);
    assertThat(
            server.read(stream).stream()
                .map(record -> record.key() + "=" + record.text())
                .sorted()
                .toList())
        .isEqualTo(
            LongStream.rangeClosed(1, RECORDS)
                .mapToObj(id -> key(id) + "=" + id)
                .sorted()
                .toList());
    assertThat(Metrics.SEEN.values()).anyMatch(name -> name.contains("records_in_flight"));
  }

  private static StreamExecutionEnvironment job(
      int parallelism, String stream, KinesisProxy proxy) {
    ElementSink<Long> sink =
        KinesisSink.<Long>builder().stream(stream)
            .endpoint(proxy.endpoint())
            .maxTimeInBufferMS(20)
            .serializer(id -> id.toString().getBytes(UTF_8))
            .partitionKey(KinesisTest::key)
            .build();
    StreamExecutionEnvironment environment =
        environment(parallelism, "execution.checkpointing.interval", "1000h");
    environment
        .fromSequence(1, RECORDS)
        .uid("numbers")
        .map(KinesisTest::trickle)
        .sinkTo(OutfallSink.of(sink, Map.of("name", "numbers", "flush-interval", "20ms")))
        .uid("kinesis");
    return environment;
  }

  private static boolean allTasksRun(JobID job) {
    return StreamSupport.stream(
            CLUSTER.getExecutionGraph(job).join().getAllExecutionVertices().spliterator(), false)
        .allMatch(task -> task.getExecutionState().name().equals("RUNNING"));
  }

  private static String key(long id) {
    return "ключ" + id % 500;
  }

  private static long trickle(long id) {
    if (SEEN.get() >= wanted) {
      LockSupport.parkNanos(250_000_000);
    }
    SEEN.incrementAndGet();
    return id;
  }
}
