package dev.outfall.mysql.log;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.Capture;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.log.DescribedTable;
import dev.outfall.jdbc.log.LogFeed;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.source.RangedTable;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.NamedLock;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.source.Catalog;
import dev.outfall.mysql.source.Snapshot;
import dev.outfall.mysql.source.TableRows;
import dev.outfall.mysql.source.ValueForms;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captures changes from the binary log. The server keeps nothing for a pipeline. */
public final class BinlogFeed implements LogFeed {
  private final Server server;
  private final BinlogOptions options;
  private final ValueForms forms;
  private final NamedLock lock;
  private final Map<TableName, BinlogPosition> positions = new LinkedHashMap<>();
  private List<Catalog.Table> tables = List.of();
  private @Nullable Attachment attachment;
  private @Nullable Snapshot snapshot;

  /**
   * A run's hold on its source, once everything has been checked.
   *
   * @param now the end of the log as the run began
   */
  record Attachment(
      SourceContext context,
      Capture capture,
      MysqlSession session,
      BinlogReadiness readiness,
      ValueForms forms,
      String database,
      BinlogPoint now) {

    Capture.Needs needs(TableName table, List<MysqlColumn> columns) {
      return capture.needs().apply(table, columns.stream().map(MysqlColumn::name).collect(toSet()));
    }

    List<String> key(Catalog.Table table) {
      List<String> given = needs(table.name(), table.columns()).key();
      return given.isEmpty() ? table.key() : given;
    }

    void requireUniqueKey(Catalog.Table table) {
      List<String> key = key(table);
      if (!capture.history()
          && !key.isEmpty()
          && table.columns().stream().map(MysqlColumn::name).toList().containsAll(key)
          && table.unique().values().stream().noneMatch(key::containsAll)) {
        throw Logs.keyNotUnique(table.name(), key);
      }
    }
  }

  public BinlogFeed(Server server, BinlogOptions options, ValueForms forms, String pipeline) {
    this.server = server;
    this.options = options;
    this.forms = forms;
    lock = NamedLock.of("binlog", server.database(), pipeline);
  }

  @Override
  public List<SourceTable> attach(SourceContext context, Capture capture) {
    MysqlSession session = server.connect();
    Binlog binlog = new Binlog(server, session);
    BinlogReadiness readiness = new BinlogReadiness(session, options);
    readiness.ofServer(binlog, server.database());
    binlog.created(binlog.status().file());
    lock.take(session);
    Catalog catalog = new Catalog(session);
    tables = catalog.describe(catalog.pick(context.selection()));
    if (tables.isEmpty()) {
      throw Logs.noTables();
    }
    readiness.ofTables(tables);
    Set<String> checked = new HashSet<>();
    for (Catalog.Table table : tables) {
      VersionedBytes stored = capture.from().positions().get(table.name());
      if (stored != null) {
        BinlogPosition position = BinlogPosition.read(table.name(), stored);
        if (checked.add(position.point().toString())) {
          binlog.requireContinuation(table.name(), position.point());
        }
        positions.put(table.name(), position);
      }
    }
    boolean gtids =
        points()
            .findAny()
            .map(p -> p.gtids().isPresent())
            .orElse(options.gtids() && binlog.hasGtids());
    if (points().anyMatch(point -> point.gtids().isPresent() != gtids)) {
      throw Logs.broken("some tables' checkpoints have GTIDs, and others do not");
    }
    Attachment attached =
        new Attachment(
            context, capture, session, readiness, forms, server.database(), binlog.head(gtids));
    attachment = attached;
    tables.forEach(attached::requireUniqueKey);
    List<SourceTable> described = tables.stream().map(table -> describe(attached, table)).toList();
    forms.refuseUnmatched();
    return described;
  }

  @Override
  public Optional<Baseline> snapshot() {
    Attachment attached = requireNonNull(attachment);
    MysqlSession session = attached.session;
    List<Listed> fresh =
        tables.stream()
            .map(Catalog.Table::listed)
            .filter(t -> !positions.containsKey(t.name()))
            .toList();
    if (fresh.isEmpty()) {
      return Optional.empty();
    }
    Binlog binlog = new Binlog(server, session);
    AtomicReference<BinlogPoint> end = new AtomicReference<>();
    Snapshot taken =
        Snapshot.locked(
            server,
            fresh,
            Snapshot.readersFor(fresh, attached.context.parallelism()),
            () -> {
              attached.readiness.refusePrepared();
              end.set(binlog.head(attached.now.gtids().isPresent()));
            });
    snapshot = taken;
    BinlogPoint head = requireNonNull(end.get());
    BinlogPoint point =
        new BinlogPoint(
            head.server(),
            head.file(),
            head.offset(),
            binlog.created(head.file()),
            head.gtids(),
            head.time());
    List<SourceTable> offered = new ArrayList<>();
    for (Catalog.Table table : taken.tables()) {
      positions.put(
          table.name(), new BinlogPosition(point, table.columns(), attached.key(table), false));
      String location = session.location(table.name().name());
      offered.add(
          new RangedTable(TableRows.of(taken, forms, table, attached.key(table), location)));
    }
    return Optional.of(new Baseline(offered, point.place(), point.time()));
  }

  @Override
  public void stream(ChangeLog log) {
    Attachment attached = requireNonNull(attachment);
    if (snapshot != null) {
      snapshot.close();
    }
    BinlogPoint start = points().min(Comparator.comparingLong(BinlogPoint::place)).orElseThrow();
    BinlogPoint barrier = points().max(Comparator.comparingLong(BinlogPoint::place)).orElseThrow();
    BinlogProgress progress = new BinlogProgress(attached.now.server(), start);
    CapturedTables captured = new CapturedTables(attached, progress, log);
    tables.forEach(table -> captured.add(table, requireNonNull(positions.get(table.name()))));
    BinlogReader reader = new BinlogReader(attached, captured, progress, options.heartbeat(), log);
    if (snapshot != null && start.includes(barrier)) {
      // A first snapshot commits before anything else can fail.
      log.advance(captured.checkpoint(barrier));
    }
    try (BinlogStream stream = BinlogStream.from(server, start)) {
      reader.read(stream, barrier, snapshot != null && !start.includes(barrier));
    }
  }

  @Override
  public void acknowledge(Checkpoint safe) {
    // The server purges its log by age, whoever has read it.
  }

  @Override
  public void abandon() {
    // Nothing was set up.
  }

  @Override
  public String describe(VersionedBytes position) {
    return point(position).toString();
  }

  @Override
  public long place(VersionedBytes position) {
    return point(position).place();
  }

  @Override
  public long head(Checkpoint committed) {
    try (MysqlSession session = server.connectAside()) {
      return new Binlog(server, session).head(latest(committed).gtids().isPresent()).place();
    }
  }

  @Override
  public Lag lag(Checkpoint committed) {
    BinlogPoint point = latest(committed);
    try (MysqlSession session = server.connectAside()) {
      Binlog binlog = new Binlog(server, session);
      binlog.requireContinuation(committed.positions().keySet().iterator().next(), point);
      boolean behind = !point.includes(binlog.head(point.gtids().isPresent()));
      Duration age = Duration.between(point.time(), Instant.now());
      return new Lag(
          behind && !age.isNegative() ? age : Duration.ZERO,
          behind ? binlog.bytesPast(point) : 0,
          0,
          !lock.isFree(session));
    }
  }

  @Override
  public void release() {
    // The server holds nothing for a pipeline that is not running.
  }

  private SourceTable describe(Attachment attached, Catalog.Table table) {
    List<String> key = attached.key(table);
    Resource resource = forms.resource(table.name(), table.columns(), key);
    if (!key.isEmpty() && table.unique().values().stream().noneMatch(key::containsAll)) {
      attached
          .context
          .warnings()
          .accept(
              "No index keeps the key of "
                  + table.name()
                  + " unique. Rows that share it become one.");
    }
    return new DescribedTable(
        resource, Optional.of(attached.session.location(table.name().name())));
  }

  private Stream<BinlogPoint> points() {
    return positions.values().stream().map(BinlogPosition::point);
  }

  /** The selected tables move together. One that was dropped or left out stays behind. */
  private static BinlogPoint latest(Checkpoint checkpoint) {
    return checkpoint.positions().values().stream()
        .map(BinlogFeed::point)
        .max(Comparator.comparingLong(BinlogPoint::place))
        .orElseThrow();
  }

  private static BinlogPoint point(VersionedBytes position) {
    return BinlogPosition.read(Selection.QUERY, position).point();
  }
}
