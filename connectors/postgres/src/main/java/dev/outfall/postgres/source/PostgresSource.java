package dev.outfall.postgres.source;

import static java.util.Objects.requireNonNull;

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
import dev.outfall.jdbc.SessionPool;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.source.CursorPoll;
import dev.outfall.jdbc.source.CursorPosition;
import dev.outfall.jdbc.source.CursorTable;
import dev.outfall.jdbc.source.Lateness;
import dev.outfall.jdbc.source.RangedTable;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.catalog.TypeCatalog;
import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.client.Server;
import dev.outfall.postgres.log.PgFeed;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads tables side by side, with every connection in one exported snapshot. */
public final class PostgresSource implements ResumableSource, StreamingSource {
  public static final String READ_ONLY = "REPEATABLE READ, READ ONLY";

  private static final String IDENTITY =
      "SELECT format('database %s of system %s', current_database(), system_identifier)"
          + " FROM pg_control_system()";

  private final Server server;
  private final Options options;
  private final Locks locks;
  private final TextColumns asText;
  private final List<String> leftOut = new ArrayList<>();
  private @Nullable PgFeed feed;

  /** Offers a table's or a query's rows to the engine. */
  private interface Offer {
    SourceTable of(TableReader reader, TableReader.Rows rows, Optional<Relation> relation);
  }

  public PostgresSource(Server server, Options options, List<String> asText) {
    this.options = options;
    this.server = server;
    this.locks = new Locks(server);
    this.asText = new TextColumns(asText);
  }

  @Override
  public List<SourceTable> open(SourceContext context) {
    if (!context.inspects()) {
      Lateness.refuseInert(options);
      refuseCaptureOptions();
    }
    PgSession session = server.connect();
    return snapshot(
        session,
        context,
        select(session, context.selection()),
        (reader, rows, relation) ->
            relation
                .map(table -> reader.table(session, rows, table))
                .orElseGet(() -> RangedTable.whole(rows)));
  }

  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    refuseCaptureOptions();
    resume.from().positions().values().forEach(Logs::refusePosition);
    PgSession session = server.connect();
    List<Listed> tables = select(session, context.selection());
    Map<TableName, CursorBound> bounds = bounds(session, context, tables, resume);
    Lateness lateness = Lateness.of(options);
    // Fewer rows fit the cursor's window, whatever is open.
    boolean many = bounds.values().stream().anyMatch(bound -> bound.rows() > lateness.rows());
    OpenTransactions open = OpenTransactions.list(session, many);
    session.execute("ROLLBACK");
    return snapshot(
        session,
        context,
        tables,
        (reader, rows, relation) -> {
          CursorBound bound = requireNonNull(bounds.get(rows.resource().name()));
          CursorPoll poll =
              new CursorPoll(
                  rows.resource(),
                  bound.source(),
                  bound.cursor().name(),
                  bound.stored(),
                  open.of(bound.table(), bound.stored()),
                  bound.clock(),
                  relation.map(table -> table.kind() == 'v').orElse(true),
                  resume,
                  lateness,
                  context.warnings());
          return new CursorTable(
              poll,
              rows.location(),
              bound.upper(),
              bound.rows(),
              new CursorRows(rows, poll.cursor()));
        });
  }

  @Override
  public ChangeFeed feed(String pipeline) {
    Lateness.refuseInert(options);
    feed = new PgFeed(server, options, asText, pipeline);
    return feed;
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

  private List<SourceTable> snapshot(
      PgSession session, SourceContext context, List<Listed> tables, Offer offer) {
    // Locks come before the snapshot: a table that is rewritten after it would read as empty.
    begin(session, READ_ONLY, tables);
    TableReader reader = new TableReader(session, readers(server, session), locks, asText, context);
    TypeCatalog types = new TypeCatalog(session);
    List<SourceTable> found = new ArrayList<>();
    context
        .selection()
        .query()
        .map(sql -> reader.rows(UserQuery.describe(session, types, locks, sql)))
        .ifPresent(rows -> found.add(offer.of(reader, rows, Optional.empty())));
    if (context.selection().query().isPresent() || !tables.stream().allMatch(Listed::whole)) {
      Locks.refuseRewritten(session);
    }
    String database = session.identity();
    session.qualifying(
        () -> {
          for (Listed table : tables) {
            Relation relation = TableReader.describe(session, types, table.name());
            TableReader.Rows rows = reader.rows(types, database, table.name(), relation);
            found.add(offer.of(reader, rows, Optional.of(relation)));
            relation.columns().stream()
                .filter(column -> List.of("oid", "oid[]").contains(column.type().base()))
                .forEach(
                    column ->
                        leftOut.add(
                            "any large objects that "
                                + table.name()
                                + "."
                                + column.name()
                                + " points at"));
          }
          return found;
        });
    asText.refuseUnmatched();
    return found;
  }

  /** Leaves its transaction open. */
  private Map<TableName, CursorBound> bounds(
      PgSession session, SourceContext context, List<Listed> tables, Resume resume) {
    begin(session, "READ COMMITTED, READ ONLY", tables);
    String source = session.first(IDENTITY).orElseThrow();
    TypeCatalog types = new TypeCatalog(session);
    Map<TableName, CursorBound> bounds = new HashMap<>();
    Optional<String> sql = context.selection().query();
    if (sql.isPresent()) {
      UserQuery query = UserQuery.describe(session, types, locks, sql.get());
      String asked = CursorPosition.sourceOfQuery(source, query.from());
      bounds.put(
          Selection.QUERY,
          CursorBound.find(session, asked, Selection.QUERY, query.from(), query.columns(), resume));
    }
    for (Listed table : tables) {
      TableName name = table.name();
      Relation relation = session.qualifying(() -> TableReader.describe(session, types, name));
      String from = relation.ownRows() + " AS query";
      try {
        bounds.put(name, CursorBound.find(session, source, name, from, relation.columns(), resume));
      } catch (OutfallException e) {
        throw e.about(name);
      }
    }
    return bounds;
  }

  @Override
  public void cancel() {
    server.cancel();
  }

  @Override
  public void close() {
    if (feed != null) {
      feed.close();
    }
    server.close();
  }

  private void refuseCaptureOptions() {
    Stream.of(PgFeed.SLOT, PgFeed.PUBLICATION, PgFeed.HEARTBEAT)
        .forEach(o -> options.refuseInert(o, "the read is not cdc"));
  }

  /** Returns sessions that all see what the first one does. */
  public static SessionPool<PgSession> readers(Server server, PgSession first) {
    String snapshot = first.first("SELECT pg_export_snapshot()").orElseThrow();
    SessionPool<PgSession> pool =
        new SessionPool<>(
            () -> {
              PgSession next = server.connect();
              return next.begin(
                  READ_ONLY, () -> next.execute("SET TRANSACTION SNAPSHOT '" + snapshot + "'"));
            });
    pool.add(first);
    return pool;
  }

  private void begin(PgSession session, String mode, List<Listed> tables) {
    session.begin(
        mode,
        () ->
            tables.stream()
                .sorted(Comparator.comparing(table -> !table.whole()))
                .forEach(table -> lock(session, table)));
  }

  private void lock(PgSession session, Listed table) {
    try {
      if (table.lockable() && table.whole()) {
        locks.take(session, TableReader.quoted(table.name()), Locks.Mode.READ);
      } else if (table.lockable()) {
        locks.takeByReading(session, TableReader.quoted(table.name()));
      }
    } catch (OutfallException e) {
      throw e.about(table.name());
    }
  }

  private static List<Listed> select(PgSession session, Selection selection) {
    if (selection.query().isPresent()) {
      return List.of();
    }
    session.begin(READ_ONLY, () -> {});
    List<Listed> all = Listed.all(session);
    session.execute("ROLLBACK");
    return Listed.pick(all, selection);
  }
}
