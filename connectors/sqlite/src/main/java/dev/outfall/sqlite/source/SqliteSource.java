package dev.outfall.sqlite.source;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.SqliteConnector;
import dev.outfall.sqlite.client.StoredTable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads all tables in one read transaction, on one connection. */
public final class SqliteSource implements ResumableSource {
  private static final ThreadLocal<SqliteSource> OPENED_HERE = new ThreadLocal<>();

  private final Path path;
  private final Options options;
  private final List<Selected> tables = new ArrayList<>();
  private volatile boolean cancelled;
  private volatile @Nullable Database database;

  public SqliteSource(Path path, Options options) {
    this.path = path;
    this.options = options;
  }

  /**
   * Outside WAL mode a reader blocks the writer, so a copy within one file would wait for itself. A
   * run opens both ends on one thread, where its source then moves its rows aside and lets go.
   */
  public static void makeWayForWriter(Path file) {
    SqliteSource source = OPENED_HERE.get();
    Database open = source == null ? null : source.database;
    if (source != null && open != null && open.file().equals(file)) {
      OPENED_HERE.remove();
      source.tables.forEach(Selected::copyAside);
      open.execute("COMMIT");
    }
  }

  @Override
  public List<SourceTable> open(SourceContext context) {
    if (!context.inspects()) {
      for (Option<?> option : List.of(Lateness.TIME, Lateness.ROWS)) {
        options.refuseInert(option, "the read is not incremental");
      }
    }
    select(context.selection());
    List<SourceTable> read =
        each(tables, Selected::name, rows -> new TableRead(rows, false, context.warnings()));
    OPENED_HERE.set(this);
    return read;
  }

  /**
   * Copies the poll's rows aside and lets go of the file at once, so that neither its application
   * nor a sink in the same file waits for the destination.
   */
  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    Database snapshot = select(context.selection());
    String source =
        snapshot.file() + context.selection().query().map(SqliteSource::fingerprint).orElse("");
    List<Poll> polls = each(tables, Selected::name, rows -> new Poll(rows, source, resume));
    snapshot.execute("COMMIT");
    return each(polls, Poll::name, poll -> poll.survey(Lateness.of(options), context.warnings()));
  }

  @Override
  public String describe(VersionedBytes position) {
    CursorPosition read = CursorPosition.read(position);
    return read.cursor() + read.last().map(last -> " = " + last).orElse(" has had no value");
  }

  @Override
  public boolean repeatable() {
    return true;
  }

  @Override
  public void cancel() {
    cancelled = true;
  }

  @Override
  public void close() {
    OPENED_HERE.remove();
    Database open = database;
    database = null;
    if (open != null) {
      synchronized (open) {
        open.close();
      }
    }
  }

  private Database select(Selection selection) {
    Database snapshot =
        Database.snapshot(path, SqliteConnector.lockTimeout(options), () -> cancelled);
    database = snapshot;
    if (selection.query().isPresent()) {
      String sql = SingleSelect.bare(selection.query().get());
      StoredTable result =
          new StoredTable(
              Selection.QUERY.name(), "query", false, SingleSelect.columns(snapshot, sql));
      tables.add(new Selected(snapshot, result, sql, 0));
      return snapshot;
    }
    List<TableName> names =
        selection.pick(StoredTable.list(snapshot, "table"), StoredTable.list(snapshot, "view"));
    for (StoredTable table :
        each(names, name -> name, name -> StoredTable.find(snapshot, name.name()).orElseThrow())) {
      String sql =
          "SELECT %s FROM %s"
              .formatted(Sql.list(table.columnNames()), Database.table(table.name()));
      tables.add(new Selected(snapshot, table, sql, tables.size()));
    }
    return snapshot;
  }

  /** Takes a step for each table, and names the table in its error. */
  private static <A, B> List<B> each(
      List<A> items, Function<A, TableName> name, Function<A, B> step) {
    List<B> results = new ArrayList<>();
    for (A item : items) {
      try {
        results.add(step.apply(item));
      } catch (OutfallException e) {
        throw e.about(name.apply(item));
      }
    }
    return results;
  }

  private static String fingerprint(String query) {
    return " with the query " + UUID.nameUUIDFromBytes(SingleSelect.bare(query).getBytes(UTF_8));
  }
}
