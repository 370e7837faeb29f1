package dev.outfall.mysql.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Options;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.log.DescribedTable;
import dev.outfall.jdbc.log.FollowedTable;
import dev.outfall.jdbc.log.LogFeed;
import dev.outfall.jdbc.log.LogStream;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.jdbc.log.TablePosition;
import dev.outfall.jdbc.source.RangedTable;
import dev.outfall.mysql.catalog.Listed;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.NamedLock;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.source.Catalog;
import dev.outfall.mysql.source.MysqlSlicing;
import dev.outfall.mysql.source.Snapshot;
import dev.outfall.mysql.source.TableRows;
import dev.outfall.mysql.source.ValueForms;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Captures changes from the binary log. The server keeps nothing for a pipeline. */
public final class BinlogFeed extends LogFeed<BinlogPoint, MysqlFingerprint, Catalog.Table> {
  private final Server server;
  private final BinlogOptions options;
  private final ValueForms forms;
  private final NamedLock lock;
  private @Nullable Binlog binlog;
  private boolean byGtid;

  public BinlogFeed(Server server, Options options, ValueForms forms, String pipeline) {
    super(MysqlFingerprint.VERSION, options);
    this.server = server;
    this.options = BinlogOptions.of(options);
    this.forms = forms;
    lock = NamedLock.of("binlog", server.database(), pipeline);
  }

  @Override
  protected TablePosition<BinlogPoint, MysqlFingerprint> read(
      TableName table, VersionedBytes stored) {
    return MysqlFingerprint.read(table, stored);
  }

  @Override
  protected void open() {
    MysqlSession session = server.connect();
    binlog = new Binlog(server, session);
    readiness().ofServer(binlog(), server.database());
    binlog().created(binlog().status().file());
    lock.takeBack(session);
  }

  @Override
  protected List<Catalog.Table> list() {
    Catalog catalog = new Catalog(binlog().session());
    return catalog.describeExisting(catalog.pick(subscription().context().selection()));
  }

  @Override
  protected void requireCapturable(List<Catalog.Table> all) {
    readiness().ofTables(all);
  }

  @Override
  protected void requireContinuation(TableName table, BinlogPoint point) {
    binlog().requireContinuation(table, point);
  }

  /** The log tells of all other DDL in its turn. */
  @Override
  protected Optional<String> unknownChange(Catalog.Table table, MysqlFingerprint stored) {
    return Optional.of(FollowedTable.REPLACED).filter(unused -> stored.gone());
  }

  @Override
  protected List<SourceTable> check() {
    byGtid =
        points()
            .findAny()
            .map(point -> point.gtids().isPresent())
            .orElse(options.gtids() && binlog().hasGtids());
    if (points().anyMatch(point -> point.gtids().isPresent() != byGtid)) {
      throw Logs.broken("some tables' checkpoints have GTIDs, and others do not");
    }
    List<SourceTable> described = new ArrayList<>();
    for (Catalog.Table table : tables()) {
      if (subscription().capture().defaults()) {
        forms.learnDefaults(binlog().session(), table.listed());
      }
      subscription()
          .requireUniqueKey(
              table, key -> table.unique().values().stream().anyMatch(key::containsAll));
      Resource resource = forms.resource(table, subscription().key(table));
      described.add(new DescribedTable(resource, Optional.of(location(table))));
    }
    forms.refuseUnmatched();
    return described;
  }

  @Override
  protected Copy<BinlogPoint, MysqlFingerprint, Catalog.Table> copy(List<Catalog.Table> fresh) {
    List<Listed> listed = fresh.stream().map(Catalog.Table::listed).toList();
    AtomicReference<BinlogPoint> end = new AtomicReference<>();
    Runnable whileLocked =
        () -> {
          readiness().refusePrepared();
          end.set(binlog().head(byGtid));
        };
    int readers = Snapshot.readersFor(listed, subscription().context().parallelism());
    Snapshot snapshot = Snapshot.locked(server, listed, readers, whileLocked);
    List<Copied<MysqlFingerprint, Catalog.Table>> copied = new ArrayList<>();
    boolean hidesCascades = !readiness().logsCascades();
    for (Catalog.Table table : snapshot.tables()) {
      boolean cascaded =
          hidesCascades
              && !ActingKey.of(binlog().session(), server.database(), table.name().name())
                  .isEmpty();
      List<String> key = subscription().key(table);
      SourceTable rows =
          new RangedTable(TableRows.of(snapshot, forms, table, key, location(table)));
      copied.add(
          new Copied<>(table, new MysqlFingerprint(table.columns(), key, false, cascaded), rows));
    }
    BinlogPoint head = requireNonNull(end.get());
    long created = binlog().created(head.file());
    binlog().outlast(created);
    return new Copy<>(
        head.inFileOf(created),
        copied,
        snapshot::close,
        Map.of("file", head.file(), "pos", head.offset()));
  }

  @Override
  protected LogStream<BinlogPoint, MysqlFingerprint> streamFrom(BinlogPoint start, ChangeLog log) {
    BinlogProgress progress = new BinlogProgress(binlog().session().identity(), start);
    CapturedTable.Origin origin =
        new CapturedTable.Origin(readiness(), forms, progress.transaction, readiness().logsNames());
    CapturedTables captured = new CapturedTables(origin, server.database(), progress);
    for (Catalog.Table table : tables()) {
      captured.add(
          new CapturedTable(table, position(table).orElseThrow(), subscription(), log, origin));
    }
    captured.learnForeignKeys();
    return new BinlogReader(binlog(), start, captured, progress);
  }

  @Override
  public Optional<int[]> locate(
      TableName table, String order, List<String> ends, List<Object> values) {
    return MysqlSlicing.orderOf(table(table))
        .filter(now -> now.name().equals(order))
        .flatMap(now -> now.locate(binlog().session(), ends, values));
  }

  @Override
  public long head(Checkpoint committed) {
    try (MysqlSession session = server.connectAside()) {
      return new Binlog(server, session)
          .head(latest(points(committed)).gtids().isPresent())
          .place();
    }
  }

  @Override
  public Lag lag(Checkpoint committed) {
    BinlogPoint point = latest(points(committed));
    try (MysqlSession session = server.connectAside()) {
      Binlog aside = new Binlog(server, session);
      aside.requireContinuation(committed.positions().keySet().iterator().next(), point);
      boolean behind = !point.includes(aside.head(point.gtids().isPresent()));
      return lag(point, behind ? aside.bytesPast(point) : 0, 0, !lock.isFree(session));
    }
  }

  @Override
  public boolean isLive(Checkpoint committed) {
    try (MysqlSession session = server.connectAside()) {
      return !lock.isFree(session);
    }
  }

  private String location(Catalog.Table table) {
    return binlog().session().location(table.name().name());
  }

  private BinlogReadiness readiness() {
    return new BinlogReadiness(binlog().session());
  }

  private Binlog binlog() {
    return requireNonNull(binlog);
  }
}
