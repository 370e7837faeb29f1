package dev.outfall.mysql.source;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.SourceContext;
import dev.outfall.jdbc.source.OpenTransaction;
import dev.outfall.jdbc.source.ServerHistory;
import dev.outfall.jdbc.source.SourceDatabase;
import dev.outfall.jdbc.source.SqlTable;
import dev.outfall.mysql.catalog.Charsets;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.Rights;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads tables side by side as of one moment. */
public final class MysqlSource implements SourceDatabase<Listed> {
  public static final Option<Boolean> COLUMN_GRANTS =
      Option.flag(
              "column-grants",
              "Accepts that the user may read only some columns. Otherwise such a table is refused.")
          .withDefault("false");
  private static final String CLOCK = "SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)";

  public final ValueForms forms;
  private final Server server;
  private final boolean columnGrants;
  private final List<String> leftOut = new ArrayList<>();
  private boolean checked;
  private @Nullable MysqlSession session;
  private @Nullable MysqlSession translator;

  public MysqlSource(Server server, Options options) {
    this.server = server;
    columnGrants = options.get(COLUMN_GRANTS);
    forms = new ValueForms(options, new Charsets(this::translator));
  }

  @Override
  public List<Listed> list() {
    return new InformationSchema(session()).tables();
  }

  @Override
  public List<SqlTable> snapshot(
      List<Listed> tables, Map<TableName, String> queries, SourceContext context, boolean polls) {
    if (!checked) {
      noteHiddenColumns(tables, context);
      checked = true;
    }

    // Before the snapshot, in which a statement that writes would be refused as if by a replica.
    Map<TableName, UserQuery> described = new LinkedHashMap<>();
    queries.forEach(
        (name, sql) -> described.put(name, UserQuery.describe(session(), forms.charsets, sql)));
    // Several readers share a moment only for the tables that are locked, which a query's are not.
    Snapshot snapshot =
        polls || !queries.isEmpty() ? Snapshot.single(session(), tables) : whole(tables, context);
    List<SqlTable> found = new ArrayList<>();
    for (Catalog.Table table : snapshot.tables()) {
      found.add(
          TableRows.of(
              snapshot, forms, table, table.key(), session().location(table.name().name())));
    }
    described.forEach((name, query) -> found.add(query.rows(name, snapshot, forms)));
    if (snapshot.readers() > 1) {
      session().close();
    }
    if (!context.selection().lenient()) {
      forms.refuseUnmatched();
    }
    return found;
  }

  @Override
  public String identity() {
    return session().identity();
  }

  /** Only a server with GTIDs tells a user who has no right to its log. */
  @Override
  public ServerHistory history() {
    String sql = session().mariadb() ? "SELECT @@gtid_binlog_pos" : "SELECT @@gtid_executed";
    String started =
        "SELECT UNIX_TIMESTAMP() - VARIABLE_VALUE FROM %s.global_status WHERE VARIABLE_NAME = 'Uptime'"
            .formatted(session().mariadb() ? "information_schema" : "performance_schema");
    return new ServerHistory(session().first(started).orElse(""), session().first(sql).orElse(""));
  }

  @Override
  public Optional<String> lostSince(ServerHistory earlier) {
    if (earlier.place().isEmpty()) {
      return Optional.empty();
    }
    String now = history().place();
    boolean has =
        session().mariadb()
            ? Stream.of(earlier.place().split(",", -1))
                .allMatch(gtid -> Stream.of(now.split(",", -1)).anyMatch(own -> follows(own, gtid)))
            : session()
                .first("SELECT GTID_SUBSET(?, ?)", earlier.place(), now)
                .equals(Optional.of("1"));
    return Optional.of("the server lacks transactions that it had").filter(unused -> !has);
  }

  /** Compares two of MariaDB's, each a domain, a server and a number. */
  private static boolean follows(String gtid, String earlier) {
    String[] own = gtid.split("-", -1);
    String[] other = earlier.split("-", -1);
    return own[0].equals(other[0]) && Long.parseLong(own[2]) >= Long.parseLong(other[2]);
  }

  @Override
  public Optional<Instant> clock() {
    return session()
        .first(CLOCK)
        .map(micros -> Instant.EPOCH.plus(Long.parseLong(micros), ChronoUnit.MICROS));
  }

  @Override
  public Optional<OpenTransactions> afterBounds(boolean many) {
    List<OpenTransaction> open = OpenWriters.list(session(), many);
    return Optional.of((table, stored) -> open);
  }

  @Override
  public List<String> leftOut() {
    return leftOut;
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
  private void noteHiddenColumns(List<Listed> tables, SourceContext context) {
    for (Listed table : tables) {
      if (!Rights.readsAllColumns(session(), table)) {
        String columns = "the columns of " + table.name() + " that the user may not read";
        leftOut.add(columns);
        if (!context.inspects() && !columnGrants) {
          throw new OutfallException(
                  ErrorCode.ACCESS_DENIED, "it has columns that the user may not read")
              .about(table.name())
              .hint(
                  "Grant SELECT on the whole table, or copy just the granted columns with --source-option column-grants=true.");
        }
      }
    }
  }

  private Snapshot whole(List<Listed> tables, SourceContext context) {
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
    return Snapshot.single(session(), tables);
  }

  private MysqlSession session() {
    if (session == null) {
      session = server.connect();
    }
    return session;
  }

  private MysqlSession translator() {
    if (translator == null) {
      translator = server.connect();
    }
    return translator;
  }
}
