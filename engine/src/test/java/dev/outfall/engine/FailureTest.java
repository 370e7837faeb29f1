package dev.outfall.engine;

import static dev.outfall.engine.Scripts.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.engine.Report.Committed;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FailureTest {
  private final BufferAllocator allocator = new RootAllocator();
  private final CountDownLatch reached = new CountDownLatch(1);

  @AfterEach
  void nothingLeaks() {
    allocator.close();
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "COMMIT")
  void aFailureBeforeTheCommitAbortsAndNamesItsEnd(Stage.Step step) {
    boolean reading =
        Set.of(Stage.Step.SOURCE_OPEN, Stage.Step.SPLIT, Stage.Step.READ, Stage.Step.MID_ROW)
            .contains(step);
    List<Runnable> faults =
        List.of(
            () -> {
              throw broken();
            },
            () -> {
              throw new IllegalStateException("broken");
            },
            () -> {
              throw new StackOverflowError("broken");
            });
    for (Runnable fault : faults) {
      Stage stage = new Stage(step, fault);
      Report report = stage.copy(allocator).start().await();
      assertNothingKept(stage, report, step != Stage.Step.SOURCE_OPEN);
      assertThat(report.error().orElseThrow())
          .hasMessageStartingWith(reading ? "Cannot read" : "Cannot write")
          .hasMessageContaining("broken");
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "COMMIT")
  void aCancelOrAnInterruptBeforeTheCommitAborts(Stage.Step step) {
    for (boolean interrupt : new boolean[] {false, true}) {
      CountDownLatch blocked = new CountDownLatch(1);
      Stage stage =
          new Stage(
              step,
              () -> {
                blocked.countDown();
                await(new CountDownLatch(1));
              });
      Run run = stage.copy(allocator).start();
      await(blocked);
      if (interrupt) {
        Thread.currentThread().interrupt();
      } else {
        run.cancel();
      }
      Report report = run.await();

      assertThat(Thread.interrupted()).isEqualTo(interrupt);
      assertThat(report.error().orElseThrow().code()).isEqualTo(ErrorCode.INTERRUPTED);
      assertNothingKept(stage, report, step != Stage.Step.SOURCE_OPEN);
    }
  }

  @Test
  void aCancelDoesNotUndoACommitThatSucceeds() {
    CountDownLatch cancelled = new CountDownLatch(1);
    Stage stage =
        new Stage(
            Stage.Step.COMMIT,
            () -> {
              reached.countDown();
              await(cancelled);
            }) {
          @Override
          public void cancel() {
            cancelled.countDown();
          }
        };
    Report report = cancelOnceReached(stage);
    assertThat(report.error()).isEmpty();
    assertThat(report.committed()).isEqualTo(Committed.EVERYTHING);
    assertThat(stage.rows("t")).hasSize(100);
    assertThat(stage.aborted()).isFalse();
  }

  @Test
  void aReaderThatIgnoresInterruptsDoesNotHoldUpTheAbort() {
    Semaphore stuck = new Semaphore(0);
    Stage stage =
        new Stage(
            Stage.Step.READ,
            () -> {
              reached.countDown();
              stuck.acquireUninterruptibly();
            });
    assertNothingKept(stage, cancelOnceReached(stage), true);
    stuck.release();
  }

  @Test
  void aSinkWhoseCancelThrowsIsStillAborted() {
    Stage stage =
        new Stage(
            Stage.Step.APPLY,
            () -> {
              reached.countDown();
              await(new CountDownLatch(1));
            }) {
          @Override
          public void cancel() {
            throw new NoClassDefFoundError("driver");
          }
        };
    assertNothingKept(stage, cancelOnceReached(stage), true);
  }

  @Test
  void aCommitThatFailsOrIsFencedAborts() {
    Map.of(new CommitOutcome.Failed(broken()), ErrorCode.IO, CommitOutcome.FENCED, ErrorCode.FENCED)
        .forEach(
            (outcome, code) -> {
              Stage stage = committing(() -> outcome);
              Report report = stage.copy(allocator).start().await();
              assertNothingKept(stage, report, true);
              assertThat(report.error().orElseThrow().code()).isEqualTo(code);
            });
  }

  @Test
  void aCommitWithoutACertainAnswerIsNeverAborted() {
    List<Supplier<CommitOutcome>> answers =
        List.of(
            () -> new CommitOutcome.Unknown(broken()),
            () -> {
              throw broken();
            },
            () -> {
              throw new StackOverflowError();
            },
            () -> null);
    for (Supplier<CommitOutcome> answer : answers) {
      Stage stage = committing(answer);
      Report report = stage.copy(allocator).start().await();
      assertThat(report.committed()).isEqualTo(Committed.UNKNOWN);
      assertThat(report.error().orElseThrow().code()).isEqualTo(ErrorCode.OUTCOME_UNKNOWN);
      assertThat(stage.aborted()).isFalse();
      assertThat(stage.closes).hasValue(2);
    }
  }

  @Test
  void anEpochThatWasAlreadyCommittedIsASuccess() {
    assertThat(committing(() -> CommitOutcome.ALREADY_COMMITTED).copy(allocator).run().committed())
        .isEqualTo(Committed.EVERYTHING);
  }

  @Test
  void aRowRejectedAfterApplyAborts() {
    List<Batch> kept = new CopyOnWriteArrayList<>();
    Stage stage =
        new Stage(Stage.Step.COMMIT, () -> {}) {
          @Override
          public Receipt apply(Batch batch, WritePolicy policy) {
            kept.add(batch.retain());
            return super.apply(batch, policy);
          }

          @Override
          public Optional<VersionedBytes> prepare(Epoch epoch) {
            context.reject(kept.get(0), 0, "it is too large");
            kept.forEach(Batch::release);
            return Optional.empty();
          }
        };
    Report report = stage.copy(allocator).start().await();
    assertNothingKept(stage, report, true);
    assertThat(report.error().orElseThrow())
        .hasMessage("Cannot write t to the sink: in row 1, it is too large.");
  }

  @Test
  void aTimerTaskThatThrowsAborts() {
    Stage stage =
        new Stage(Stage.Step.COMMIT, () -> {}) {
          @Override
          public Optional<VersionedBytes> prepare(Epoch epoch) {
            Future<?> unused =
                context.schedule(
                    Duration.ZERO,
                    () -> {
                      throw broken();
                    });
            await(new CountDownLatch(1));
            return Optional.empty();
          }
        };
    Report report = stage.copy(allocator).start().await();
    assertNothingKept(stage, report, true);
    assertThat(report.error().orElseThrow()).hasMessageContaining("broken");
  }

  @Test
  void faultsInTheCleanUpAndInTheWarningListenerDoNotHideTheFailure() {
    Stage stage =
        new Stage(
            Stage.Step.APPLY,
            () -> {
              throw broken();
            }) {
          @Override
          public void abort() {
            throw new IllegalStateException("no clean-up");
          }
        };
    Report report =
        stage
            .copy(allocator)
            .onWarning(
                warning -> {
                  throw new IllegalStateException("no listener");
                })
            .start()
            .await();
    assertThat(report.error().orElseThrow()).hasMessageContaining("broken");
    assertThat(report.warnings()).singleElement().asString().contains("no clean-up");
    assertThat(stage.closes).hasValue(2);
  }

  @Test
  void aSinkWhoseWritesShowAtOnceIsSaidToHaveKeptThem() {
    Stage stage =
        new Stage(
            Stage.Step.PREPARE,
            () -> {
              throw broken();
            }) {
          @Override
          public Capabilities capabilities() {
            return Capabilities.of(Durability.AFTER_APPLY, WriteMode.APPEND);
          }
        };
    Report report = stage.copy(allocator).start().await();
    assertThat(report.committed()).isEqualTo(Committed.WRITTEN_ROWS);
    assertThat(report.rowsWritten()).isEqualTo(100);
  }

  private Report cancelOnceReached(Stage stage) {
    Run run = stage.copy(allocator).start();
    await(reached);
    run.cancel();
    return run.await();
  }

  private void assertNothingKept(Stage stage, Report report, boolean aborted) {
    assertThat(stage.tables()).isEmpty();
    assertThat(stage.aborted()).isEqualTo(aborted);
    assertThat(stage.closes).hasValue(2);
    assertThat(report.committed()).isEqualTo(Committed.NOTHING);
    assertThat(report.rowsWritten()).isZero();
    assertThat(report.warnings()).isEmpty();
    assertThat(allocator.getAllocatedMemory()).isZero();
  }

  private static Stage committing(Supplier<CommitOutcome> answer) {
    return new Stage(Stage.Step.COMMIT, () -> {}) {
      @Override
      public CommitOutcome commit(Commit commit) {
        return answer.get();
      }
    };
  }

  private static OutfallException broken() {
    return new OutfallException(ErrorCode.IO, "it is broken");
  }
}
