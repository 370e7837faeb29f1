package dev.outfall.mysql.source;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.api.source.StreamingSource;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.jdbc.source.CursorTable;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.jdbc.source.OpenTransaction;
import dev.outfall.jdbc.source.RangedTable;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.Rights;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.client.Wire;
import dev.outfall.mysql.log.BinlogFeed;
import dev.outfall.mysql.log.BinlogOptions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads tables side by side as of one moment, past a cursor, or through the log. */
public final class MysqlSource implements ResumableSource, StreamingSource {
  public static final Option<Boolean> COLUMN_GRANTS =
      Option.flag(
              "column-grants",
              "Accepts that the user may read only some columns. Otherwise such a table is refused.")
          .withDefault("false");

  private final Server server;
  private final Options options;
  private final ValueForms forms;
  private final List<String> leftOut = new ArrayList<>();
  private @Nullable MysqlSession translator;

  public MysqlSource(Server server, Options options) {
    this.server = server;
    this.options = options;
    forms = new ValueForms(options, new Charsets(this::translator));
  }

  @Override
  public List<SourceTable> open(SourceContext context) {
    if (!context.inspects()) {
      Lateness.refuseInert(options);
      BinlogOptions.refuseInert(options);
    }
    List<SourceTable> found = new ArrayList<>();
    try (MysqlSession session = server.connect()) {
      Optional<UserQuery> query = query(session, context);
      if (query.isPresent()) {
        found.add(RangedTable.whole(query.get().rows(Snapshot.single(server, List.of()), forms)));
      } else {
        List<Listed> tables = new Catalog(session).pick(context.selection());
        noteHiddenColumns(session, tables, context);
        Snapshot snapshot = snapshot(tables, context);
        snapshot
            .tables()
            .forEach(table -> found.add(rows(session, snapshot, table).inRanges(table)));
      }
    }
    forms.refuseUnmatched();
    return found;
  }

  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    BinlogOptions.refuseInert(options);
    resume.from().positions().values().forEach(Logs::refusePosition);
    try (MysqlSession session = server.connect()) {
      Catalog catalog = new Catalog(session);
      Optional<UserQuery> query = query(session, context);
      List<Listed> listed = query.isPresent() ? List.of() : catalog.pick(context.selection());
      noteHiddenColumns(session, listed, context);
      Map<TableName, CursorBound> bounds = bounds(session, query, catalog.describe(listed), resume);
      List<OpenTransaction> open = CursorBound.openTransactions(session);
      Set<TableName> stored =
          listed.stream().filter(Listed::isTable).map(Listed::name).collect(Collectors.toSet());
      Snapshot snapshot = Snapshot.single(server, listed);
      List<SourceTable> found = new ArrayList<>();
      Stream.concat(
              query.stream().map(own -> own.rows(snapshot, forms)),
              snapshot.tables().stream().map(table -> rows(session, snapshot, table)))
          .forEach(
              rows -> {
                CursorBound bound = requireNonNull(bounds.get(rows.resource().name()));
                CursorPoll poll =
                    new CursorPoll(
                        rows.resource(),
                        bound.source(),
                        bound.cursor().name(),
                        bound.stored(),
                        open,
                        bound.clock(),
                        !stored.contains(rows.resource().name()),
                        resume,
                        Lateness.of(options),
                        context.warnings());
                CursorRows dialect = new CursorRows(rows, bound.cursor());
                found.add(
                    new CursorTable(poll, rows.location(), bound.upper(), bound.rows(), dialect));
              });
      forms.refuseUnmatched();
      return found;
    }
  }

  @Override
  public ChangeFeed feed(String pipeline) {
    Lateness.refuseInert(options);
    options.refuseInert(COLUMN_GRANTS, "the log holds every column");
    return new BinlogFeed(server, BinlogOptions.of(options), forms, pipeline);
  }

  @Override
  public String describe(VersionedBytes stored) {
    return CursorPosition.describe(stored);
  }

  @Override
  public List<String> leftOut() {
    return leftOut;
  }

  @Override
  public boolean repeatable() {
    return true;
  }

  @Override
  public void cancel() {
    server.cancel();
  }

  @Override
  public void close() {
    server.close();
  }

  /**
   * The catalog lists only the columns that the user has a right to, as if there were no others.
   */
  private void noteHiddenColumns(MysqlSession session, List<Listed> tables, SourceContext context) {
    for (Listed table : tables) {
      if (!Rights.readsAllColumns(session, table)) {
        String columns = "the columns of " + table.name() + " that the user may not read";
        leftOut.add(columns);
        if (!context.inspects() && !options.get(COLUMN_GRANTS)) {
          throw new OutfallException(
                  ErrorCode.ACCESS_DENIED, "it has columns that the user may not read")
              .about(table.name())
              .hint(
                  "Grant SELECT on the whole table, or copy just the granted columns with --source-option column-grants=true.");
        }
      }
    }
  }

  private Snapshot snapshot(List<Listed> tables, SourceContext context) {
    for (Listed table : tables) {
      if (table.isTable() && !table.hasSnapshots()) {
        context
            .warnings()
            .accept(
                "Table %s is of the engine %s, which has no snapshots, so it is read as it is by then."
                    .formatted(table.name(), table.engine()));
      }
    }
    int readers = Snapshot.readersFor(tables, context.parallelism());
    // Planning, discovering and verifying must not hold up anyone's writes.
    if (readers > 1 && !context.inspects()) {
      try {
        return Snapshot.locked(server, tables, readers, () -> {});
      } catch (OutfallException e) {
        if (e.code() != ErrorCode.ACCESS_DENIED && e.code() != ErrorCode.LOCK_TIMEOUT) {
          throw e;
        }
        context.warnings().accept("Reading on one connection, as " + e.reason() + ".");
      }
    }
    return Snapshot.single(server, tables);
  }

  private Map<TableName, CursorBound> bounds(
      MysqlSession session, Optional<UserQuery> query, List<Catalog.Table> tables, Resume resume) {
    String source = session.identity();
    session.execute("SET SESSION TRANSACTION READ ONLY");
    Wire wire = new Wire(session);
    Map<TableName, CursorBound> bounds = new HashMap<>();
    Stream.concat(
            query.stream()
                .map(
                    own ->
                        new CursorBound.Polled(
                            Selection.QUERY,
                            CursorPosition.sourceOfQuery(source, own.from()),
                            own.from(),
                            own.columns())),
            tables.stream()
                .map(
                    table ->
                        new CursorBound.Polled(
                            table.name(),
                            source,
                            table.listed().sql() + " AS query",
                            table.columns())))
        .forEach(
            polled -> {
              try {
                bounds.put(polled.name(), CursorBound.find(wire, forms, polled, resume));
              } catch (OutfallException e) {
                throw e.about(polled.name());
              }
            });
    return bounds;
  }

  private Optional<UserQuery> query(MysqlSession session, SourceContext context) {
    return context.selection().query().map(sql -> UserQuery.describe(session, forms.charsets, sql));
  }

  private TableRows rows(MysqlSession session, Snapshot snapshot, Catalog.Table table) {
    return TableRows.of(snapshot, forms, table, table.key(), session.location(table.name().name()));
  }

  private MysqlSession translator() {
    if (translator == null) {
      translator = server.connect();
    }
    return translator;
  }
}
