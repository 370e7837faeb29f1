package dev.outfall.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.fixtures.DuckDb;
import dev.outfall.fixtures.MemorySink;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeadLettersTest {
  @TempDir Path folder;
  private final BufferAllocator allocator = new RootAllocator();
  private final List<Long> written = new ArrayList<>();
  private final Set<Integer> failingCommits = new HashSet<>();
  private int commits;
  private boolean picky = true;

  /** Rejects each odd id as late as it may. */
  private final class Picky implements Sink {
    private final List<Batch> held = new ArrayList<>();
    private final List<Long> staged = new ArrayList<>();
    private SinkContext context;

    @Override
    public Capabilities capabilities() {
      return Capabilities.of(Capabilities.Durability.AFTER_COMMIT, WriteMode.APPEND);
    }

    @Override
    public Optional<Progress> open(SinkContext run) {
      context = run;
      return Optional.empty();
    }

    @Override
    public Receipt apply(Batch batch, WritePolicy policy) {
      held.add(batch.retain());
      return Receipt.of(batch, 0);
    }

    @Override
    public Optional<VersionedBytes> prepare(Epoch epoch) {
      for (Batch batch : held) {
        for (int row = 0; row < batch.rowCount(); row++) {
          long id = batch.columns().get(0).getLong(row);
          if (picky && id % 2 == 1) {
            context.reject(batch, row, "it is odd");
          } else {
            staged.add(id);
          }
        }
      }
      close();
      return Optional.empty();
    }

    @Override
    public CommitOutcome commit(Commit commit) {
      if (failingCommits.contains(++commits)) {
        return new CommitOutcome.Failed(new OutfallException(ErrorCode.IO, "the commit failed"));
      }
      written.addAll(staged);
      staged.clear();
      return CommitOutcome.COMMITTED;
    }

    @Override
    public void close() {
      held.forEach(Batch::release);
      held.clear();
    }
  }

  @AfterEach
  void noBatchIsLeaked() {
    allocator.close();
  }

  @Test
  void lettersComeBeforeTheCheckpointAndOnceHoweverTheEpochsAreCutAfterAFailure() {
    failingCommits.addAll(List.of(1, 2, 4, 6));

    assertThatThrownBy(() -> counting(8).commitRows(6).run())
        .hasMessageContaining("the commit failed");
    assertThat(lettered()).isEqualTo("1 3 5");
    assertThat(written).isEmpty();
    for (int i = 0; i < 3; i++) {
      assertThatThrownBy(() -> counting(8).commitRows(1).run())
          .hasMessageContaining("the commit failed");
    }
    Report last = counting(8).commitRows(1).run();

    assertThat(written).containsExactly(0L, 2L, 4L, 6L);
    assertThat(lettered()).isEqualTo("1 3 5 7");
    assertThat(List.of(last.rowsRead(), last.rowsWritten(), last.rowsRejected()))
        .containsExactly(4L, 2L, 2L);
  }

  @Test
  void aReplayLeavesOutTheLettersOfAnEpochThatFailed() {
    Path file = folder.resolve("bad.ndjson");
    failingCommits.add(2);
    assertThatThrownBy(() -> counting(4).commitRows(1).run())
        .hasMessageContaining("the commit failed");
    assertThat(counting(4).replay(file).await().error().orElseThrow())
        .hasMessageContaining("has not committed past the row of line 2");

    picky = false;
    counting(4).run();
    Report report = counting(4).replay(file).await();

    assertThat(written).containsExactly(0L, 2L, 3L, 1L);
    assertThat(report.warnings())
        .singleElement()
        .asString()
        .contains("line 2 is from a commit that failed");
  }

  @Test
  void noCheckpointPassesALetterThatCouldNotBeWritten() throws IOException {
    Files.createDirectory(folder.resolve("bad.ndjson"));

    assertThatThrownBy(() -> counting(2).run())
        .hasMessageContaining("Cannot write dead letters to " + folder.resolve("bad.ndjson"));
    assertThat(commits).isZero();
  }

  @Test
  void moreBadRowsThanTheLimitFailTheRunAndCommitNothing() {
    assertThatThrownBy(() -> counting(6).maxRejected(2).run())
        .hasMessageContaining("more than 2 rows are bad; the last: in row 6, it is odd");
    assertThat(written).isEmpty();
    assertThat(folder.resolve("bad.ndjson")).doesNotExist();

    assertThat(counting(6).maxRejected(3).run().rowsRejected()).isEqualTo(3);
  }

  @Test
  void aLetterHoldsTheRowUnchangedBehindALineThatWasLeftOpen() throws IOException {
    Path file = Files.writeString(folder.resolve("bad.ndjson"), "{\"cut\":");
    Resource resource =
        Resource.of(
                "t",
                ColumnType.INT16.field("id", true),
                ColumnType.NUMBER.field("n", true),
                ColumnType.FLOAT64.field("f", true),
                ColumnType.BINARY.field("b", true),
                ColumnType.TIMESTAMP.field("at", true),
                ColumnType.TEXT.field("s", true))
            .withKey(List.of("id"));
    List<Object> bad =
        List.of(
            70_000,
            new BigDecimal("1.10E+30"),
            Double.NaN,
            new byte[] {0, -1},
            LocalDateTime.of(2024, 3, 10, 2, 30),
            "a\n\"é\0");
    MemorySink sink = new MemorySink();

    Pipeline.from(Rows.of(resource, List.of(bad, Arrays.asList(2, null, null, null, null, "ok"))))
        .to(sink)
        .name("p")
        .deadLetter(file.toString())
        .run();

    assertThat(sink.rows("t"))
        .containsExactly(Arrays.asList((short) 2, null, null, null, null, "ok"));
    assertThat(Files.readAllLines(file))
        .hasSize(2)
        .last()
        .asString()
        .startsWith(
            "{\"pipeline\":\"p\",\"table\":\"t\",\"destination\":\"t\",\"op\":\"snapshot\",\"key\":{\"id\":70000},\"position\":null,\"rejected_at\":\"")
        .contains(
            "\"error\":\"in row 1, column \\\"id\\\" is INT16 and cannot hold 70000\"",
            "\"row\":{\"id\":70000,\"n\":1100000000000000000000000000000,\"f\":\"NaN\",\"b\":\"AP8=\",\"at\":\"2024-03-10T02:30:00\",\"s\":\"a\\u000a\\\"é\\u0000\"}");
  }

  @Test
  void anOutageIsNeverALetter() {
    Sink down =
        new MemorySink() {
          @Override
          public Receipt apply(Batch batch, WritePolicy policy) {
            throw new OutfallException(ErrorCode.UNAVAILABLE, "it is down");
          }
        };

    assertThatThrownBy(() -> counting(2).to(down).run()).hasMessageContaining("it is down");
    assertThat(folder.resolve("bad.ndjson")).doesNotExist();
  }

  @Test
  void settingsThatWouldDoNothingAreRefused() {
    assertThatThrownBy(() -> Scripts.pipeline(allocator, new MemorySink()).maxRejected(1).start())
        .hasMessageContaining(
            "Cannot use --max-rejected: it needs --dead-letter or --skip-bad-rows");
    assertThatThrownBy(() -> counting(2).skipBadRows().start())
        .hasMessageContaining("Cannot use --skip-bad-rows");
  }

  private Pipeline counting(int rows) {
    return Pipeline.from(() -> new Counter(rows))
        .to(() -> new Picky())
        .name("p")
        .read(ReadMode.INCREMENTAL)
        .state(folder.resolve("state"))
        .allocator(allocator)
        .deadLetter(folder.resolve("bad.ndjson").toString());
  }

  private String lettered() {
    return DuckDb.sql("SELECT string_agg(row.id, ' ') FROM '" + folder.resolve("bad.ndjson") + "'");
  }
}
