package dev.outfall.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.Source;
import dev.outfall.fixtures.MemorySink;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FanOutTest {
  private final List<String> steps = new CopyOnWriteArrayList<>();
  private final Set<Batch> batches = ConcurrentHashMap.newKeySet();

  private class Watched extends MemorySink {
    private final String name;

    Watched(String name) {
      this.name = name;
    }

    @Override
    public Receipt apply(Batch batch, WritePolicy policy) {
      batches.add(batch);
      steps.add("apply " + name);
      return super.apply(batch, policy);
    }

    @Override
    public Optional<VersionedBytes> prepare(Epoch epoch) {
      steps.add("prepare");
      return Optional.empty();
    }

    @Override
    public CommitOutcome commit(Commit commit) {
      steps.add("commit " + name);
      return super.commit(commit);
    }
  }

  @Test
  void sinksShareEachBatchSideBySideAndAllPrepareBeforeAnyCommits() {
    CountDownLatch both = new CountDownLatch(2);
    Function<String, Watched> meeting =
        name ->
            new Watched(name) {
              @Override
              public Receipt apply(Batch batch, WritePolicy policy) {
                both.countDown();
                Scripts.await(both);
                return super.apply(batch, policy);
              }
            };
    Watched a = meeting.apply("a");
    Watched b = meeting.apply("b");

    Report report = numbers().to(a).alsoTo(() -> b).run();

    assertThat(b.rows("t")).hasSize(10).isEqualTo(a.rows("t"));
    assertThat(batches).hasSize(3);
    assertThat(steps).endsWith("prepare", "prepare", "commit a", "commit b");
    assertThat(List.of(report.rowsRead(), report.rowsWritten())).containsOnly(10L);
  }

  @Test
  void aSinkThatGoesFirstHasEachBatchBeforeTheOthersGetIt() {
    Watched first =
        new Watched("first") {
          @Override
          public Capabilities capabilities() {
            return super.capabilities().with(Capabilities.Feature.WRITTEN_FIRST);
          }
        };

    numbers().to(new Watched("other")).alsoTo(() -> first).run();

    assertThat(steps.subList(0, 4))
        .containsExactly("apply first", "apply other", "apply first", "apply other");
    assertThat(steps).endsWith("commit first", "commit other");
  }

  @Test
  void aFullReadThatFailsBetweenCommitsSaysWhichDestinationsHaveIt() {
    Watched a = new Watched("a");
    MemorySink b =
        new MemorySink() {
          @Override
          public CommitOutcome commit(Commit commit) {
            return new CommitOutcome.Failed(new OutfallException(ErrorCode.IO, "the disk is full"));
          }
        };

    Report report = numbers().to(a).alsoTo(() -> b).start().await();

    assertThat(report.error().orElseThrow())
        .hasMessage("Cannot write to sink 2: the disk is full.");
    assertThat(report.committed()).isEqualTo(Report.Committed.SOME_DESTINATIONS);
    assertThat(report.destinations())
        .extracting(Report.Destination::committed)
        .containsExactly(Report.Committed.EVERYTHING, Report.Committed.NOTHING);
    assertThat(List.of(a.aborted(), b.aborted())).containsExactly(false, true);
  }

  @ParameterizedTest
  @EnumSource(names = {"SINK_OPEN", "ENSURE_SCHEMA", "APPLY", "PREPARE", "COMMIT"})
  void aFailingDestinationFailsTheRunOrOnRequestIsDropped(Stage.Step step) {
    Supplier<Sink> failing =
        () ->
            new Stage(
                step,
                () -> {
                  throw new OutfallException(ErrorCode.IO, "the disk is full");
                });
    MemorySink aborted = new MemorySink();
    MemorySink kept = new MemorySink();

    assertThatThrownBy(numbers().to(failing).alsoTo(() -> aborted)::run)
        .hasMessageContaining("the disk is full");
    Report report = numbers().to(failing).alsoTo(() -> kept).dropFailedDestinations().run();

    assertThat(aborted.tables()).isEmpty();
    assertThat(kept.rows("t")).hasSize(10);
    assertThat(report.rowsWritten()).isEqualTo(10);
    assertThat(report.destinations().get(0).incomplete().orElseThrow())
        .contains("the disk is full");
    assertThat(report.warnings()).singleElement().asString().contains("is incomplete");
  }

  @Test
  void routedRowsThatWaitReachTheSinkThatGoesFirstBeforeTheOthers() {
    List<String> inFirst = new CopyOnWriteArrayList<>();
    List<Boolean> hadIt = new ArrayList<>();
    CountDownLatch flushedByAge = new CountDownLatch(2);
    MemorySink first =
        new MemorySink() {
          @Override
          public Capabilities capabilities() {
            return super.capabilities().with(Capabilities.Feature.WRITTEN_FIRST);
          }

          @Override
          public Receipt apply(Batch batch, WritePolicy policy) {
            // Slow at first, so that the other sink begins to count the age of its rows later.
            LockSupport.parkNanos(hadIt.isEmpty() ? 250_000_000 : 0);
            inFirst.addAll(Collections.nCopies(batch.rowCount(), batch.resource().name().name()));
            flushedByAge.countDown();
            return super.apply(batch, policy);
          }
        };
    MemorySink other =
        new MemorySink() {
          @Override
          public Receipt apply(Batch batch, WritePolicy policy) {
            for (int row = 0; row < batch.rowCount(); row++) {
              hadIt.add(inFirst.remove(batch.resource().name().name()));
            }
            return super.apply(batch, policy);
          }
        };
    Source source =
        context ->
            List.of(
                Scripts.table(
                    "t",
                    Scripts.part(
                        out -> {
                          IntStream.of(1, 1, 1, 2, 3, 4)
                              .forEach(id -> Scripts.ids(out, id, id + 1L));
                          Scripts.await(flushedByAge);
                          IntStream.of(2, 2, 5).forEach(id -> Scripts.ids(out, id, id + 1L));
                        })));

    Pipeline.from(source)
        .into("t{id}")
        .batchRows(3)
        .flushInterval(Duration.ofMillis(400))
        .to(other)
        .alsoTo(() -> first)
        .run();

    assertThat(hadIt).hasSize(9).containsOnly(true);
  }

  private static Pipeline numbers() {
    Source source = context -> List.of(Scripts.numbers(10));
    return Pipeline.from(source).batchRows(4);
  }
}
