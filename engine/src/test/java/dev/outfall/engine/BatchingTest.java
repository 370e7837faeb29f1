package dev.outfall.engine;

import static dev.outfall.engine.Scripts.await;
import static dev.outfall.engine.Scripts.ids;
import static dev.outfall.engine.Scripts.numbers;
import static dev.outfall.engine.Scripts.part;
import static dev.outfall.engine.Scripts.pipeline;
import static dev.outfall.engine.Scripts.table;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnType;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Part;
import dev.outfall.api.source.Source;
import dev.outfall.engine.batch.BatchBuilder;
import dev.outfall.engine.batch.BatchLimits;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.fixtures.MemorySink;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BatchingTest {
  private final BufferAllocator allocator = new RootAllocator();

  @AfterEach
  void nothingLeaks() {
    allocator.close();
  }

  @ParameterizedTest
  @CsvSource({
    "4,0,0,10,4 4 2",
    "4,0,3,10,4 4 2",
    "0,40,3,11,5 5 1",
    "4,24,0,7,3 3 1",
    "0,0,3,7,3 3 1",
    "0,0,0,16385,16384 1"
  })
  void aBatchEndsAtTheRunsLimitElseTheSinksElseTheDefault(
      int rows, int bytes, int preferred, int count, String sizes) {
    MemorySink sink =
        new MemorySink() {
          @Override
          public Capabilities capabilities() {
            return preferred == 0
                ? super.capabilities()
                : super.capabilities().preferringBatchesOf(preferred);
          }
        };
    Pipeline copy = pipeline(allocator, sink, numbers(count)).flushInterval(Duration.ofDays(1));
    if (rows > 0) {
      copy.batchRows(rows);
    }
    if (bytes > 0) {
      copy.batchBytes(bytes);
    }

    assertThat(copy.run().rowsWritten()).isEqualTo(count);
    assertThat(sink.batchSizes()).map(String::valueOf).containsExactly(sizes.split(" "));
  }

  @ParameterizedTest
  @CsvSource({"0,8 2", "3,3 3 3 1", "9,9 1"})
  void theMemoryCeilingHoldsUnderAnyRowLimit(long preferredMib, String sizes) {
    MemorySink sink =
        new MemorySink() {
          @Override
          public Capabilities capabilities() {
            return preferredMib == 0
                ? super.capabilities()
                : super.capabilities().preferringBatchesOf(1, preferredMib << 20);
          }
        };
    Source blobs =
        Rows.of(
            Resource.of("t", ColumnType.BINARY.field("b", false)),
            Collections.nCopies(10, List.of(new byte[1 << 20])));
    Pipeline.from(blobs)
        .to(sink)
        .allocator(allocator)
        .batchRows(1_000)
        .flushInterval(Duration.ofDays(1))
        .run();
    assertThat(sink.batchSizes()).map(String::valueOf).containsExactly(sizes.split(" "));
  }

  @Test
  void aTimedFlushWaitsForItsTimeAndThenForTheEndOfTheRow() {
    AtomicLong clock = new AtomicLong();
    List<Integer> sizes = new CopyOnWriteArrayList<>();
    BatchLimits limits = new BatchLimits(100, 1 << 20, Duration.ofNanos(10));
    Consumer<Batch> output =
        batch -> {
          sizes.add(batch.rowCount());
          batch.release();
        };
    try (BatchBuilder builder =
        new BatchBuilder(
            numbers(0).resource(),
            "",
            limits,
            allocator,
            clock::get,
            new FailureSignal(),
            output)) {
      ids(builder, 0, 2);
      clock.set(9);
      builder.flushIfOld(() -> true);
      builder.begin();
      clock.set(10);
      CompletableFuture.runAsync(() -> builder.flushIfOld(() -> true)).join();
      assertThat(sizes).isEmpty();

      builder.column(0).putLong(2);
      builder.end();
      ids(builder, 3, 5);
      assertThat(sizes).containsExactly(3);
    }
  }

  @Test
  void anIdleSourceIsFlushed() {
    CountDownLatch applied = new CountDownLatch(1);
    MemorySink sink = watching(batch -> applied.countDown());
    Part idle =
        part(
            out -> {
              ids(out, 0, 1);
              await(applied);
              ids(out, 1, 2);
            });
    pipeline(allocator, sink, table("t", idle)).flushInterval(Duration.ofMillis(1)).run();
    assertThat(sink.batchSizes()).containsExactly(1, 1);
  }

  /**
   * One batch is in the sink, the queue is full, and the reader holds one more, unless they are
   * huge.
   */
  @ParameterizedTest
  @CsvSource({"1, 4", "17000000, 2"})
  void aBlockedSinkBoundsWhatIsRead(int bytes, int bound) {
    byte[] value = new byte[bytes];
    CountDownLatch begun = new CountDownLatch(bound);
    CountDownLatch unblocked = new CountDownLatch(1);
    CompletableFuture<Thread> reader = new CompletableFuture<>();
    MemorySink sink = watching(batch -> await(unblocked));
    Part eager =
        part(
            out -> {
              reader.complete(Thread.currentThread());
              for (int id = 0; id < 6; id++) {
                begun.countDown();
                out.begin();
                out.column(0).putBytes(value, 0, bytes);
                out.end();
              }
            });
    Resource blobs = Resource.of("t", ColumnType.BINARY.field("b", false));
    Run run =
        pipeline(allocator, sink, new Scripts.Table(blobs, Optional.empty(), () -> List.of(eager)))
            .batchRows(1)
            .start();
    await(begun);
    while (reader.join().isAlive()
        && (run.progress().rowsRead() < bound
            || reader.join().getState() != Thread.State.WAITING)) {
      Thread.onSpinWait();
    }
    long readWhileBlocked = run.progress().rowsRead();
    unblocked.countDown();

    assertThat(run.await().rowsWritten()).isEqualTo(6);
    assertThat(readWhileBlocked).isEqualTo(bound);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void asManyThreadsApplyAtOnceAsAskedAndEachPartKeepsItsOrder(int parallelism) {
    CountDownLatch together = new CountDownLatch(parallelism);
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    MemorySink sink =
        watching(
            batch -> {
              threads.add(Thread.currentThread());
              together.countDown();
              await(together);
            });
    Part[] parts =
        LongStream.range(0, 6)
            .mapToObj(p -> part(out -> ids(out, p * 100, p * 100 + 100)))
            .toArray(Part[]::new);
    pipeline(allocator, sink, table("t", parts)).parallelism(parallelism).batchRows(7).run();

    assertThat(threads).hasSize(parallelism);
    List<Long> arrived = sink.rows("t").stream().map(row -> (Long) row.get(0)).toList();
    assertThat(arrived).hasSize(600).doesNotHaveDuplicates();
    LongStream.range(0, 6)
        .forEach(p -> assertThat(arrived.stream().filter(id -> id / 100 == p).toList()).isSorted());
  }

  private static MemorySink watching(Consumer<Batch> before) {
    return new MemorySink() {
      @Override
      public Receipt apply(Batch batch, WritePolicy policy) {
        before.accept(batch);
        return super.apply(batch, policy);
      }
    };
  }
}
