package dev.outfall.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.MemorySink;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.function.UnaryOperator;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Incremental runs into a sink that cannot hold its checkpoint. */
class LocalStateTest {
  private final BufferAllocator memory = new RootAllocator();
  @TempDir Path folder;

  @AfterEach
  void nothingLeaked() {
    memory.close();
  }

  @Test
  void aRunGoesOnWhereTheLastEnded() {
    assertThat(idsOfARun(4)).containsExactly(0L, 1L, 2L, 3L);
    assertThat(idsOfARun(6)).containsExactly(4L, 5L);
    assertThat(idsOfARun(6)).isEmpty();
  }

  @Test
  void aSecondRunAndAResetAreRefusedWhileOneIsGoing() {
    CountDownLatch writing = new CountDownLatch(1);
    CountDownLatch refused = new CountDownLatch(1);
    idsOfARun(2);
    MemorySink slow =
        new MemorySink() {
          @Override
          public CommitOutcome commit(Commit commit) {
            writing.countDown();
            Scripts.await(refused);
            return super.commit(commit);
          }
        };
    Run first = count(4, slow).start();
    Scripts.await(writing);
    try {
      assertThatThrownBy(() -> idsOfARun(4)).hasMessageContaining("another run");
      assertThatThrownBy(() -> count(4, new MemorySink()).reset(true))
          .hasMessageContaining("another run");
    } finally {
      refused.countDown();
    }
    assertThat(first.await().error()).isEmpty();
    assertThat(idsOfARun(6)).containsExactly(4L, 5L);
  }

  @Test
  void aDamagedFileIsRefusedUntilEverythingIsReset() throws IOException {
    idsOfARun(2);
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.progress")) {
      Files.writeString(files.iterator().next(), "something else");
    }
    assertThatThrownBy(() -> idsOfARun(2)).hasMessageContainingAll("damaged", "reset");
    count(2, new MemorySink()).reset(true);
    assertThat(idsOfARun(2)).containsExactly(0L, 1L);
  }

  @Test
  void noCheckpointPassesAnEpochThatWasNotCommitted() {
    MemorySink sink =
        new MemorySink() {
          @Override
          public CommitOutcome commit(Commit commit) {
            return commit.epoch().number() == 1
                ? new CommitOutcome.Failed(new OutfallException(ErrorCode.IO, "it is full"))
                : super.commit(commit);
          }
        };
    Report report = count(6, sink).commitRows(2).start().await();
    assertThat(report.committed()).isEqualTo(Report.Committed.EARLIER_EPOCHS);
    assertThat(report.rowsWritten()).isEqualTo(2);
    assertThat(idsOfARun(6)).containsExactly(2L, 3L, 4L, 5L);
  }

  @ParameterizedTest
  @CsvSource({
    "INCREMENTAL, AFTER_APPLY,  IDEMPOTENT,     UPSERT, false, 4",
    "INCREMENTAL, AFTER_APPLY,  IDEMPOTENT,     APPEND, true,  4",
    "INCREMENTAL, AFTER_APPLY,  SPECIAL_VALUES, UPSERT, true,  4",
    "INCREMENTAL, AFTER_COMMIT, IDEMPOTENT,     UPSERT, true,  0",
    "FULL,        AFTER_APPLY,  IDEMPOTENT,     UPSERT, true,  0"
  })
  void aFailedBatchStopsTheCheckpointAndAbortsUnlessAReplayIsHarmless(
      ReadMode read, Durability lasts, Feature feature, WriteMode mode, boolean aborts, long next) {
    MemorySink sink =
        new MemorySink() {
          @Override
          public Capabilities capabilities() {
            return Capabilities.of(lasts, mode).with(feature);
          }

          @Override
          public Receipt apply(Batch batch, WritePolicy policy) {
            if (Long.valueOf(4).equals(batch.columns().get(0).value(0))) {
              throw new OutfallException(ErrorCode.IO, "it is full");
            }
            return super.apply(batch, policy);
          }
        };
    assertThatThrownBy(count(10, sink).read(read).write(mode).key("id").batchRows(2)::run)
        .hasMessageContaining("it is full");
    assertThat(sink.aborted()).isEqualTo(aborts);
    assertThat(idsOfARun(10)).startsWith(next);
  }

  @Test
  void settingsThatWouldDoNothingAreRefused() {
    assertInert("--cursor", p -> p.read(ReadMode.FULL).cursor("id"));
    assertInert("--follow", p -> p.read(ReadMode.FULL).follow());
    assertInert("--commit-rows", p -> p.read(ReadMode.FULL).commitRows(1));
    assertInert("--deleted-column", p -> p.read(ReadMode.FULL).deletedColumn("id"));
    assertInert("--deleted-column", p -> p.write(WriteMode.APPEND).deletedColumn("id"));
    assertInert("--poll-interval", p -> p.pollInterval(Duration.ofSeconds(1)));
    assertInert("--write replace", p -> p.write(WriteMode.REPLACE));
    assertInert("--version-column", p -> p.write(WriteMode.APPEND).versionColumn("id"));
    assertInert("--soft-delete", Pipeline::softDelete);
  }

  private void assertInert(String flag, UnaryOperator<Pipeline> settings) {
    assertThatThrownBy(() -> settings.apply(count(2, new MemorySink())).run())
        .hasMessageContainingAll("use " + flag, "it needs");
  }

  private List<Object> idsOfARun(int count) {
    MemorySink sink = new MemorySink();
    count(count, sink).run();
    return sink.rows("t").stream().map(row -> row.get(0)).toList();
  }

  private Pipeline count(int count, MemorySink sink) {
    return Pipeline.from(new Counter(count))
        .to(sink)
        .read(ReadMode.INCREMENTAL)
        .name("count")
        .state(folder)
        .allocator(memory);
  }
}
