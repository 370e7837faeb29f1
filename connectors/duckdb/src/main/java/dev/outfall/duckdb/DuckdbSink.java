package dev.outfall.duckdb;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Preview;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.SqlScripts;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.sink.CheckpointTable;
import dev.outfall.jdbc.sink.SqlCatalog;
import dev.outfall.jdbc.sink.SqlRun;
import dev.outfall.jdbc.sink.SqlSink;
import dev.outfall.jdbc.write.FileRun;
import dev.outfall.jdbc.write.Tables;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/** Writes each epoch in one transaction, and lets go of the file between them. */
final class DuckdbSink extends SqlSink implements SqlScripts {
  private final DuckdbFile file;

  DuckdbSink(DuckdbFile file) {
    this.file = file;
  }

  @Override
  public Capabilities capabilities() {
    // A whole row group. DuckDB would copy smaller batches together.
    return STANDARD
        .with(Feature.NESTED_TYPES, Feature.NUMBERS_AS_TEXT)
        .preferringBatchesOf(122_880, 32 << 20);
  }

  @Override
  protected SqlRun begin(SinkContext context) {
    if (file.realPath().equals(DuckdbSource.READ_HERE.get())) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED, "DuckDB cannot write a file while it is read")
          .hint("Write to another file.");
    }
    DuckdbSession session = file.open(true);
    try {
      return new Run(session, context);
    } catch (OutfallException e) {
      // As when the run is cancelled just now. The file would stay locked.
      session.close();
      throw e;
    }
  }

  @Override
  protected SqlCatalog catalog(boolean writes) {
    Session session = Files.notExists(file.path) ? file.connect(true) : file.open(writes);
    session.execute("BEGIN");
    return new Catalog(session);
  }

  @Override
  public void run(String sql) {
    try (Session session = file.open(true)) {
      session.execute(sql);
      try {
        session.execute("COMMIT");
      } catch (OutfallException e) {
        if (!e.reason().contains("no transaction is active")) {
          throw e;
        }
      }
    }
  }

  @Override
  public void cancel() {
    file.cancelled = true;
  }

  private static CheckpointTable checkpointsIn(Session session) {
    return new CheckpointTable(session, "main." + CheckpointTable.NAME);
  }

  private final class Run extends FileRun {
    // Steps that follow each other closely keep the file, as closing it writes its log back.
    private static final Executor SOON =
        CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS);

    private final DuckdbSession session;
    private long steps;

    Run(DuckdbSession session, SinkContext context) {
      super(session, context);
      this.session = session;
      beginTransaction();
    }

    @Override
    protected Tables<?, ?> newTables(SinkContext context) {
      return new DuckdbTables(file, session, context);
    }

    @Override
    protected CheckpointTable checkpoints() {
      return checkpointsIn(session);
    }

    @Override
    protected void beginTransaction() {
      resume();
      session.execute("BEGIN");
    }

    @Override
    protected void resume() {
      steps++;
      file.attach(session, true);
    }

    @Override
    protected void idle() {
      long last = ++steps;
      SOON.execute(() -> release(last));
    }

    private synchronized void release(long last) {
      if (steps == last && !session.isClosed()) {
        session.execute("USE memory; DETACH DATABASE IF EXISTS _outfall");
      }
    }
  }

  private record Catalog(Session session) implements SqlCatalog {
    @Override
    public Optional<DuckdbTable> find(TableName name) {
      return DuckdbTable.find(session, name);
    }

    @Override
    public Preview.Outline outline(Resource resource, WritePolicy policy) {
      return SqlCatalog.outlineOf(
          resource,
          field -> Types.form(field, Types.declare(field)),
          List.of(DuckdbTable.creation(resource, policy)));
    }

    @Override
    public List<CheckpointTable> checkpoints() {
      String sql =
          "FROM duckdb_tables() WHERE schema_name = 'main' AND table_name = ? AND "
              + DuckdbTable.HERE;
      return session.query(sql, row -> checkpointsIn(session), CheckpointTable.NAME);
    }
  }
}
