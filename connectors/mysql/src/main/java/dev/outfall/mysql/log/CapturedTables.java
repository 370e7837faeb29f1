package dev.outfall.mysql.log;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.Selection;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.mysql.catalog.Tokens;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.source.Catalog;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Hands each change in the log to its table, and notices tables that come and go. */
final class CapturedTables {
  private static final int ID_BYTES = 6;
  private static final long FIRST_PAUSE = Duration.ofMillis(100).toNanos();
  private static final long LONGEST_PAUSE = Duration.ofMinutes(5).toNanos();

  private final BinlogFeed.Attachment attached;
  private final MysqlSession session;
  private final BinlogProgress progress;
  private final ChangeLog log;
  private final Map<String, CapturedTable> byName = new LinkedHashMap<>();
  // The tables of this transaction by their numbers; empty for one that is not captured.
  private final Map<Long, Optional<RowChanges>> mapped = new HashMap<>();
  private final Set<TableName> unfit = new HashSet<>();
  // One that this transaction has changed.
  private @Nullable CapturedTable changed;
  // One may have been created between the listing and the start of the stream.
  private long nextLook = System.nanoTime();
  // The log may show a table before the catalog does, so looks follow DDL at growing pauses.
  private long pause = FIRST_PAUSE;

  CapturedTables(BinlogFeed.Attachment attached, BinlogProgress progress, ChangeLog log) {
    this.attached = attached;
    this.progress = progress;
    this.log = log;
    session = attached.session();
  }

  void add(Catalog.Table table, BinlogPosition position) {
    CapturedTable captured =
        new CapturedTable(attached, table, position, progress.transaction, log);
    byName.put(session.fold(table.name().name()), captured);
    captured.refuseSuccessor();
  }

  Checkpoint checkpoint(BinlogPoint point) {
    Map<TableName, VersionedBytes> positions = new HashMap<>();
    byName.values().forEach(table -> positions.put(table.name, table.at(point).toBytes()));
    return new Checkpoint(positions);
  }

  void begin() {
    mapped.clear();
    changed = null;
  }

  /** Takes the event that describes a table, and returns whether its changes are wanted. */
  boolean map(Packet in) {
    long id = in.unsigned(ID_BYTES);
    String database = in.skip(2).text(in.next());
    CapturedTable table = find(database, in.skip(1).text(in.next()));
    if (table == null) {
      mapped.put(id, Optional.empty());
      return false;
    }
    changed = table;
    mapped.put(id, Optional.of(table.changes(in.skip(1))));
    return true;
  }

  void change(Operation operation, BinlogEvent event) {
    Packet in = event.body();
    Optional<RowChanges> changes = mapped.get(in.unsigned(ID_BYTES));
    in.skip(2);
    if (event.type() >= BinlogEvent.INSERT) {
      in.slice((int) in.unsigned(2) - 2);
    }
    if (changes != null) {
      changes.ifPresent(each -> each.accept(operation, in));
    } else if (in.packed() > 0 && in.end - in.at > 2) {
      throw Logs.broken(
          "after " + progress + ", the log holds rows of a table that it has not named");
    }
  }

  void rolledBack() {
    if (changed != null) {
      throw changed.stale("a transaction has taken back some of its changes");
    }
  }

  /** Returns a captured table, unless it already has the transaction that is being read. */
  @Nullable CapturedTable find(String database, String name) {
    CapturedTable table = isOurs(database) ? byName.get(session.fold(name)) : null;
    return table == null || progress.isCoveredBy(table.start) ? null : table;
  }

  boolean isOurs(String database) {
    return session.fold(database).equals(session.fold(attached.database()));
  }

  List<CapturedTable> lackingTransaction() {
    return byName.values().stream().filter(table -> !progress.isCoveredBy(table.start)).toList();
  }

  boolean anyLacksTransaction() {
    return !lackingTransaction().isEmpty();
  }

  Optional<CapturedTable> mentionedIn(Tokens sql) {
    return lackingTransaction().stream()
        .filter(
            table ->
                sql.mentions(word -> session.fold(word).equals(session.fold(table.name.name()))))
        .findFirst();
  }

  /** Comes after DDL that may have made a table. */
  void lookForNew() {
    byName.values().forEach(CapturedTable::refuseSuccessor);
    nextLook = System.nanoTime();
    pause = FIRST_PAUSE;
  }

  /** Whether the selection has come to cover a table that can be captured and is not. */
  boolean foundNew() {
    if (pause > LONGEST_PAUSE || System.nanoTime() - nextLook < 0) {
      return false;
    }
    nextLook = System.nanoTime() + pause;
    pause *= 2;
    Selection own = attached.context().selection();
    Catalog catalog = new Catalog(session);
    // Lenient, since the name of a dropped table matches nothing.
    return catalog.pick(new Selection(own.tables(), own.query(), own.except(), true)).stream()
        .filter(table -> !byName.containsKey(session.fold(table.name().name())))
        .flatMap(table -> catalog.find(table.name()).stream())
        .anyMatch(this::mayJoin);
  }

  /** One that cannot need not stop the others. */
  private boolean mayJoin(Catalog.Table table) {
    try {
      attached.readiness().ofTables(List.of(table));
      return true;
    } catch (OutfallException e) {
      if (e.retryable()) {
        throw e;
      } else if (unfit.add(table.name())) {
        attached
            .context()
            .warnings()
            .accept(e.during("capture the new table " + table.name()).getMessage());
      }
      return false;
    }
  }
}
