package dev.outfall.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.PostgresServer;
import dev.outfall.fixtures.User;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;

/** Two databases, and change capture from one to the other. */
public abstract class WithCapture extends WithDatabases {
  /** Too random to be compressed, and so stored out of line. */
  static final String LARGE =
      "(select string_agg(md5(i::text || random()), '') from generate_series(1, 200) i)";

  static final String OWN_SLOTS = " from pg_replication_slots where database = current_database()";

  private final List<Run> runs = new ArrayList<>();

  public WithCapture() {
    this(PostgresServer.shared(), User.WRITER);
  }

  WithCapture(PostgresServer server, User writing) {
    super(server, User.REPLICATOR, writing);
  }

  @AfterEach
  void nothingRunsOn() {
    runs.forEach(Run::cancel);
    runs.forEach(Run::await);
  }

  public Pipeline capture() {
    return capture(from.url());
  }

  Pipeline capture(String source) {
    return copy(source, to.url()).read(ReadMode.CDC).retryFor(Duration.ZERO);
  }

  Pipeline history() {
    return capture().write(WriteMode.APPEND);
  }

  Run follow(Pipeline pipeline) {
    runs.add(
        pipeline
            .follow()
            .retryFor(Duration.ofMinutes(1))
            .flushInterval(Duration.ofMillis(10))
            .sourceOption("heartbeat", "100ms")
            .start());
    return runs.get(runs.size() - 1);
  }

  /** Asks until the answer is yes, which must come while the run goes. */
  static void awaitWhile(Run run, BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      assertThat(run.awaitFor(Duration.ofMillis(10))).as("%s", run.progress().error()).isFalse();
    }
  }

  void awaitSame(Run run, String table) {
    String rows = "select t::text from " + table + " t order by 1";
    awaitWhile(run, () -> to.sql("select to_regclass('" + table + "') is not null").equals("t"));
    awaitWhile(run, () -> to.sql(rows).equals(from.sql(rows)));
  }

  /** Takes the snapshot, makes changes, and catches up. */
  public Report afterSnapshot(Supplier<Pipeline> pipeline, String changes) {
    pipeline.get().run();
    from.sql(changes);
    return pipeline.get().run();
  }

  void assertSameRows(String table) {
    assertSame("select t::text from " + table + " t order by 1");
  }

  /** Returns the error of a run that must fail, and must leave nothing behind at the source. */
  public OutfallException refusedWithoutTrace(Pipeline pipeline) {
    OutfallException error = refusedCapture(pipeline);
    assertThat(from.sql("select slot_name" + OWN_SLOTS + "; table pg_publication")).isEmpty();
    return error;
  }

  static OutfallException refusedCapture(Pipeline pipeline) {
    OutfallException error = catchThrowableOfType(OutfallException.class, pipeline::run);
    assertThat(error).as("the run's error").isNotNull();
    return error;
  }
}
