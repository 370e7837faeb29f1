package dev.outfall.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.SinkContext.Role;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;

/** One lineage on a cluster: its writers and committers, driven as Flink and Spark drive them. */
final class Job {
  private final Trial trial;
  private final RunnerContext.Seat seat;
  private final String lineage = UUID.randomUUID().toString();
  private int writers;

  Job(Trial trial) {
    this(trial, trial.seat());
  }

  Job(Trial trial, RunnerContext.Seat seat) {
    this.trial = trial;
    this.seat = seat;
  }

  Epoch epoch(long number) {
    return new Epoch(seat.pipeline(), lineage, number);
  }

  /** Makes a writer that is not open yet. */
  Attempt newWriter(long number) {
    Attempt writer = trial.attempt(seat.as(Role.WRITER, writers++));
    writer.context.enter(epoch(number));
    return writer;
  }

  Attempt writer(long number) {
    return newWriter(number).open();
  }

  /** Prepares a writer's epoch, after which it is in the next. */
  List<VersionedBytes> prepare(Attempt writer, long next) {
    List<VersionedBytes> prepared =
        writer.sink.prepare(writer.context.epoch().orElseThrow()).stream().toList();
    writer.context.check();
    writer.context.enter(epoch(next));
    return prepared;
  }

  /** Runs a writer that lives for one task, with a batch for each row. */
  List<VersionedBytes> task(long number, Table table, Row... rows) {
    try (Attempt writer = writer(number)) {
      writer.ensure(table);
      Stream.of(rows).forEach(row -> writer.apply(table, row));
      return prepare(writer, number + 1);
    }
  }

  Attempt committer() {
    return trial.attempt(seat.as(Role.COMMITTER, 0)).open();
  }

  /** Opens a committer whose clock is ahead. */
  Attempt committerAfter(Duration time) {
    Attempt committer = trial.attempt(seat.as(Role.COMMITTER, 0));
    committer.context.advance(time);
    return committer.open();
  }

  Commit commitOf(long number, List<List<VersionedBytes>> prepared) {
    Checkpoint checkpoint = new Checkpoint(Map.of(TableName.of("job"), Attempt.newPosition()));
    return new Commit(
        epoch(number),
        prepared.stream().flatMap(List::stream).toList(),
        Optional.of(checkpoint).filter(unused -> seat.checkpointed()));
  }

  /** Commits with a fresh committer, which must succeed. */
  Commit commit(long number, List<List<VersionedBytes>> prepared) {
    try (Attempt committer = committer()) {
      return committer.commit(commitOf(number, prepared));
    }
  }

  /** Ends the job as one that has failed for good. */
  void fail() {
    Attempt committer = trial.attempt(seat.as(Role.COMMITTER, 0));
    if (!seat.checkpointed()) {
      committer.context.enter(epoch(0));
    }
    committer.open().abort();
  }

  /** Asserts that some prepared work has been cleared, by offering it to an epoch still to come. */
  void expectCleared(long number, List<VersionedBytes> prepared) {
    try (Attempt committer = committer()) {
      assertThat(committer.sink.commit(commitOf(number, List.of(prepared))))
          .as("the commit of what should have been cleared")
          .isInstanceOfSatisfying(
              CommitOutcome.Failed.class,
              failed -> assertThat(failed.error().code()).isEqualTo(ErrorCode.INTEGRITY));
    }
  }
}
