package dev.outfall.flink;

import static org.assertj.core.api.Assertions.assertThat;

import dev.outfall.engine.Rows;
import dev.outfall.fixtures.FaultySinks;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.SharedDestination;
import dev.outfall.fixtures.SharedDestination.Kind;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The tables have no key, so a doubled row shows. */
class RecoveryTest extends FlinkCase {
  private static final int ROWS = 60_000;
  private static final String EACH_ONCE = "60000|60000|1|60000";
  private static final AtomicLong SEEN = new AtomicLong();
  private static final String SECRET = "OUTFALL_MASK_KEY";
  // Rows trickle until this says that the test has done what it needs a running job for.
  private static volatile BooleanSupplier hurry = () -> true;

  /** A row that may delete its key. */
  public record Versioned(long id, long v, boolean gone) {}

  @ParameterizedTest
  @EnumSource
  void failuresBeforeAndAfterACommitLoseAndDoubleNoRow(Kind kind) {
    streamThroughFailures(kind.create(folder));
  }

  @Test
  void manyWritersFeedOneCommitToIcebergThroughFailures() {
    streamThroughFailures(SharedDestination.iceberg(folder));
  }

  private static void streamThroughFailures(SharedDestination to) {
    FaultySinks.Plan plan =
        new FaultySinks.Plan(to.address())
            .failAfter("apply", 2)
            .failAfter("prepare", 9)
            .failBefore("commit", 2)
            .failAfter("commit", 4);
    hurry = () -> plan.faultsLeft().isEmpty();
    StreamExecutionEnvironment environment =
        environment(
            3,
            "execution.checkpointing.interval",
            "50ms",
            "restart-strategy.type",
            "fixed-delay",
            "restart-strategy.fixed-delay.attempts",
            "4",
            "restart-strategy.fixed-delay.delay",
            "1ms");

    run(write(environment, Map.of("to", plan.address(), "name", "events", "retry-for", "0")));

    assertThat(plan.faultsLeft()).isEmpty();
    assertThat(to.ids("events")).isEqualTo(EACH_ONCE);
    assertThat(to.staged().get()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aBatchJobCommitsOnceThroughFailures(Kind kind) {
    SharedDestination to = kind.create(folder);
    FaultySinks.Plan plan =
        new FaultySinks.Plan(to.address())
            .failAfter("prepare", 2)
            .failBefore("commit", 1)
            .failAfter("commit", 2);
    hurry = () -> true;
    StreamExecutionEnvironment environment =
        environment(
            3,
            "execution.runtime-mode",
            "BATCH",
            "restart-strategy.type",
            "fixed-delay",
            "restart-strategy.fixed-delay.attempts",
            "3",
            "restart-strategy.fixed-delay.delay",
            "1ms");

    run(write(environment, Map.of("to", plan.address(), "retry-for", "0")));

    assertThat(plan.calls("commit")).isEqualTo(3);
    assertThat(to.ids("events")).isEqualTo(EACH_ONCE);
    assertThat(to.staged().get()).isEmpty();
  }

  /** Flink sends no notice for a savepoint that does not stop the job. */
  @ParameterizedTest
  @EnumSource
  void pendingCommitsSurviveMissedNoticesAndRescaling(Kind kind) {
    SharedDestination to = kind.create(folder);
    FaultySinks.Plan plan = new FaultySinks.Plan(to.address());
    hurry = () -> false;

    JobID first = submit(manual(2, plan.address(), "events"), "");
    savepoint(first);
    String twoPending = savepoint(first);
    cancel(first);
    assertThat(plan.calls("commit")).isZero();

    JobID wider = submit(manual(5, plan.address(), "events"), twoPending);
    savepoint(wider);
    assertThat(plan.calls("commit")).isEqualTo(2);
    awaitRows(wider);
    CLUSTER.triggerCheckpoint(wider).join();
    until(wider, () -> plan.calls("commit") == 4);
    String last = savepoint(wider);
    cancel(wider);

    hurry = () -> true;
    assertThat(await(submit(manual(1, plan.address(), "events"), last))).isEmpty();
    assertThat(to.ids("events")).isEqualTo(EACH_ONCE);
    assertThat(to.staged().get()).isEmpty();
  }

  @Test
  void theVersionsOfDeletesSurviveRescaling() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    hurry = () -> false;
    JobID first = submit(deletingFirst(2, to.address()), "");
    long before = SEEN.get();
    until(first, () -> SEEN.get() > before + 20);
    String pending = savepoint(first);
    cancel(first);

    hurry = () -> true;
    assertThat(await(submit(deletingFirst(3, to.address()), pending))).isEmpty();

    assertThat(to.ids("events")).isEqualTo("10|10|10|19");
  }

  /** The versions fall. At the highest, half of the keys are deleted. */
  private static StreamExecutionEnvironment deletingFirst(int parallelism, String address) {
    Map<String, String> options =
        Map.of("to", address, "name", "n", "version-column", "v", "deleted-column", "gone");
    StreamExecutionEnvironment environment = manual(parallelism);
    environment
        .fromSequence(0, ROWS)
        .setParallelism(1)
        .uid("numbers")
        .map(n -> new Versioned(trickle(n).id() % 20, -n, n < 10))
        .setParallelism(1)
        .sinkTo(OutfallSink.of(Rows.converter("events", Versioned.class, "id"), options))
        .uid("events");
    return environment;
  }

  @Test
  void aJobGoesOnOnlyUnderTheSecretOfItsEarlierRows() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    Map<String, String> options = Map.of("to", to.address(), "name", "n", "mask", "note");
    try {
      Programs.environment().put(SECRET, "one");
      hurry = () -> false;
      JobID first = submit(write(manual(2), options), "");
      String pending = savepoint(first);
      cancel(first);
      hurry = () -> true;

      Programs.environment().put(SECRET, "two");
      assertThat(await(submit(write(manual(2), options), pending))).contains("another " + SECRET);
      Programs.environment().put(SECRET, "one");
      assertThat(await(submit(write(manual(2), options), pending))).isEmpty();
    } finally {
      Programs.environment().remove(SECRET);
    }

    assertThat(to.ids("events")).isEqualTo(EACH_ONCE);
    to.sql("CREATE EXTENSION pgcrypto");
    assertThat(
            to.sql(
                "SELECT bool_and(note = encode(hmac('row ' || id, 'one', 'sha256'), 'hex')) FROM events"))
        .isEqualTo("t");
  }

  @Test
  void aSavepointBehindTheDestinationIsRefusedUnlessTheJobIsRenamed() {
    SharedDestination to = Kind.POSTGRESQL.create(folder);
    hurry = () -> false;
    JobID job = submit(manual(2, to.address(), "events"), "");
    String old = savepoint(job);
    hurry = () -> true;
    assertThat(await(job)).isEmpty();

    assertThat(await(submit(manual(2, to.address(), "events"), old)))
        .contains("but events has made commit 2 there", "give it another name");
    assertThat(to.ids("events")).isEqualTo(EACH_ONCE);

    assertThat(await(submit(manual(2, to.address(), "again"), old))).isEmpty();
    assertThat(to.sql("SELECT min(n), max(n) FROM (SELECT count(*) n FROM events GROUP BY id) t"))
        .isEqualTo("1|2");
  }

  @Test
  void aJobThatStartsAfreshUnderTheSameNameIsWrittenInFull() {
    SharedDestination to = Kind.PARQUET.create(folder);
    hurry = () -> true;

    run(manual(2, to.address(), "events"));
    run(manual(2, to.address(), "events"));

    assertThat(to.ids("events")).isEqualTo("120000|60000|1|60000");
  }

  private static StreamExecutionEnvironment manual(int parallelism, String address, String name) {
    return write(manual(parallelism), Map.of("to", address, "name", name));
  }

  /** Checkpoints come only when they are asked for, and at the end. */
  private static StreamExecutionEnvironment manual(int parallelism) {
    return environment(
        parallelism,
        "execution.checkpointing.interval",
        "1000h",
        "execution.checkpointing.min-pause",
        "1000h");
  }

  private static StreamExecutionEnvironment write(
      StreamExecutionEnvironment environment, Map<String, String> options) {
    environment
        .fromSequence(1, ROWS)
        .uid("numbers")
        .map(RecoveryTest::trickle)
        .sinkTo(events(options))
        .uid("events");
    return environment;
  }

  private static Event trickle(long id) {
    if (!hurry.getAsBoolean()) {
      LockSupport.parkNanos(5_000_000);
    }
    SEEN.incrementAndGet();
    return new Event(id, "row " + id);
  }

  private String savepoint(JobID job) {
    awaitRows(job);
    return CLUSTER
        .triggerSavepoint(job, folder.toUri().toString(), false, SavepointFormatType.CANONICAL)
        .join();
  }

  private static void awaitRows(JobID job) {
    until(
        job,
        () ->
            Stream.of(CLUSTER.getExecutionGraph(job).join())
                .flatMap(
                    graph ->
                        StreamSupport.stream(graph.getAllExecutionVertices().spliterator(), false))
                .map(task -> task.getExecutionState().name())
                .collect(Collectors.toSet())
                .stream()
                .allMatch(Set.of("RUNNING", "FINISHED")::contains));
    long before = SEEN.get();
    until(job, () -> SEEN.get() > before + 20);
  }

  private static void until(JobID job, BooleanSupplier condition) {
    while (CLUSTER.getJobStatus(job).join().name().equals("INITIALIZING")
        || !condition.getAsBoolean()) {
      if (CLUSTER.getJobStatus(job).join().isTerminalState()) {
        throw new AssertionError("The job has ended: " + await(job));
      }
      LockSupport.parkNanos(5_000_000);
    }
  }

  private static void cancel(JobID job) {
    CLUSTER.cancelJob(job).join();
    await(job);
  }
}
