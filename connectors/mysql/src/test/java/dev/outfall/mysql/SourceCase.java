package dev.outfall.mysql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.Pipeline;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.Report;
import dev.outfall.engine.Run;
import dev.outfall.fixtures.MysqlServer;
import dev.outfall.fixtures.MysqlServer.Database;
import dev.outfall.fixtures.MysqlServer.Flavour;
import dev.outfall.fixtures.Programs;
import dev.outfall.fixtures.User;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** A fresh database on each server, and a SQLite file to read it into. */
@ParameterizedClass
@EnumSource(Flavour.class)
abstract class SourceCase {
  @Parameter Flavour flavour;
  @TempDir Path folder;
  Database from;
  final List<String> warnings = new CopyOnWriteArrayList<>();
  private final BufferAllocator memory = new RootAllocator();
  private final List<Run> runs = new ArrayList<>();

  @BeforeEach
  void connect() {
    from = MysqlServer.shared(flavour).newDatabase().as(User.READER);
    logNames(false);
  }

  @AfterEach
  void nothingRunsOnOrLeaks() {
    runs.forEach(Run::cancel);
    runs.forEach(Run::await);
    memory.close();
  }

  /** Sets binlog_row_metadata to FULL, or to the server's default. */
  void logNames(boolean full) {
    from.sql("set global binlog_row_metadata = " + (full ? "FULL" : "DEFAULT"));
  }

  boolean mysql() {
    return flavour == Flavour.MYSQL;
  }

  /** Whether it is a MySQL whose version begins so. */
  boolean mysql(String version) {
    return mysql() && from.sql("select version()").startsWith(version + ".");
  }

  Pipeline copy() {
    return copy(from.address(), "copy.db");
  }

  Pipeline copy(String source, String file) {
    return Pipeline.from(source)
        .to("sqlite:" + folder.resolve(file))
        .parallelism(3)
        .retryFor(Duration.ZERO)
        .onWarning(warnings::add)
        .allocator(memory);
  }

  Pipeline capture() {
    return copy(from.as(User.REPLICATOR).address(), "copy.db").read(ReadMode.CDC);
  }

  Pipeline history() {
    return capture().write(WriteMode.APPEND);
  }

  /** Takes the snapshot, makes changes, and catches up. */
  Report afterSnapshot(Supplier<Pipeline> pipeline, String changes) {
    pipeline.get().run();
    from.sql(changes);
    return pipeline.get().run();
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

  /** Reads the copy with SQLite's own client, in the form of MySQL's. */
  String copied(String sql) {
    return read("copy.db", sql);
  }

  String read(String file, String sql) {
    return Programs.run(
        sql,
        List.of(
            Programs.find("sqlite3"),
            "-bail",
            "-cmd",
            ".timeout 60000",
            "-separator",
            "\t",
            "-nullvalue",
            "NULL",
            folder.resolve(file).toString()));
  }

  void assertSame(String sql) {
    assertThat(copied(sql)).isNotEmpty().isEqualTo(from.sql(sql));
  }

  /** Asks until the copy of a table has its rows, which must come while the run goes. */
  void awaitSame(Run run, String table) {
    String rows = "select * from " + table + " order by 1";
    while (copied("select name from sqlite_schema where name = '" + table + "'").isEmpty()
        || !copied(rows).equals(from.sql(rows))) {
      assertThat(run.awaitFor(Duration.ofMillis(10))).as("%s", run.progress().error()).isFalse();
    }
  }

  static OutfallException refused(Pipeline pipeline) {
    OutfallException error = catchThrowableOfType(OutfallException.class, pipeline::run);
    assertThat(error).as("the run's error").isNotNull();
    return error;
  }

  /** Returns a SELECT of the numbers from 1 on, as the column i. */
  static String numbers(int count) {
    return ("select i from (with recursive n (i) as (select 0 union all select i + 1 from n where i < 499)"
            + " select a.i * 500 + b.i + 1 as i from n a, n b where a.i * 500 < %1$s) n where i <= %1$s")
        .formatted(count);
  }

  /** Opens a connection that is not the run's. */
  MysqlSession bystander() {
    return Server.of(new Address(from.as(User.ADMIN).address()), Options.of(List.of(), Map.of()))
        .connectAside();
  }
}
