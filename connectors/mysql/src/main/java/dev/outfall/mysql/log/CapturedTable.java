package dev.outfall.mysql.log;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.log.Transaction;
import dev.outfall.mysql.catalog.Kind;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.source.Catalog;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One table in the stream: its columns at this point of the log, and what DDL has done to it. */
final class CapturedTable {
  // MariaDB's hidden columns, for a unique index on long values, and Outfall's own.
  private static final Pattern HIDDEN =
      Pattern.compile("DB_ROW_HASH_[0-9]+|" + TableDefinition.ROW_NUMBER);

  final TableName name;
  final BinlogPoint start;
  final List<String> key;
  private final BinlogFeed.Attachment attached;
  private final Transaction transaction;
  private final ChangeLog log;
  private List<MysqlColumn> columns;
  private boolean gone;
  private @Nullable ChangeWriter writer;
  private @Nullable RowChanges changes;
  // The description in the log that the changes were made for.
  private byte[] described = {};

  CapturedTable(
      BinlogFeed.Attachment attached,
      Catalog.Table table,
      BinlogPosition position,
      Transaction transaction,
      ChangeLog log) {
    this.attached = attached;
    this.transaction = transaction;
    this.log = log;
    name = table.name();
    key = attached.key(table);
    start = position.point();
    columns = position.columns();
    gone = position.gone();
    requireKey(position.key(), key);
  }

  List<MysqlColumn> columns() {
    return columns;
  }

  BinlogPosition at(BinlogPoint point) {
    return new BinlogPosition(point, columns, key, gone);
  }

  /** Takes the rest of the event that describes it before each statement's rows. */
  RowChanges changes(Packet in) {
    requirePresent();
    if (changes == null
        || !Arrays.equals(described, 0, described.length, in.bytes, in.at, in.end)) {
      byte[] description = Arrays.copyOfRange(in.bytes, in.at, in.end);
      try {
        List<LoggedColumn> logged =
            TableMap.read(in, attached.forms().charsets, attached.session().mariadb());
        follow(logged.stream().map(LoggedColumn::column).toList());
        changes = new RowChanges(attached, resource(), columns, logged, writer(), transaction);
      } catch (OutfallException e) {
        throw e.about(name);
      }
      described = description;
    }
    return changes;
  }

  void truncate() {
    requirePresent();
    transaction.truncate(writer(), columns.size());
  }

  /** Takes on other columns, with what the earlier rows hold in those that are new. */
  void bind(List<MysqlColumn> next, Map<String, Optional<Object>> added) {
    columns = List.copyOf(next);
    changes = null;
    writer = log.table(resource(), added);
  }

  void drop() {
    if (!gone) {
      gone = true;
      attached
          .context()
          .warnings()
          .accept(name + " was dropped or renamed at the source. Its rows stay.");
    }
  }

  /** Notices another table under the name of one that is gone. */
  void refuseSuccessor() {
    if (gone && new Catalog(attached.session()).find(name).isPresent()) {
      requirePresent();
    }
  }

  /** Takes it as the catalog now has it. */
  void requireFit(Catalog.Table now) {
    attached.readiness().ofTables(List.of(now));
    requireKey(key, attached.key(now));
  }

  /** Returns what to throw when rows have come or gone without a word in the log. */
  OutfallException stale(String reason) {
    return log.stale(name, reason);
  }

  /** The rows that it has may hold other values now. A history has no need of those. */
  void unknownValues(String reason) {
    if (!attached.capture().history()) {
      throw stale(reason);
    }
  }

  private void requireKey(List<String> was, List<String> is) {
    if (!attached.capture().history() && !Set.copyOf(was).equals(Set.copyOf(is))) {
      throw Resume.misfit(name, "its key was " + was + " and is " + is);
    }
  }

  private void requirePresent() {
    if (gone) {
      throw stale("another table has taken its name");
    }
  }

  /** The log has the last word on the columns, since DDL can be kept out of it. */
  private void follow(List<MysqlColumn> all) {
    List<MysqlColumn> logged =
        all.stream()
            .filter(
                c ->
                    !HIDDEN.matcher(c.name()).matches()
                        || MysqlColumn.find(columns, c.name()).isPresent())
            .toList();
    if (logged.size() == columns.size()
        && logged.stream().allMatch(c -> alike(columns, c).isPresent())) {
      return;
    }
    List<MysqlColumn> now =
        new Catalog(attached.session()).find(name).map(Catalog.Table::columns).orElse(List.of());
    if (now.equals(columns) && !attached.capture().history()) {
      // A new snapshot would only lead here again.
      throw Resume.misfit(name, "its columns in the log are not those in the catalog");
    }
    unknownValues("its columns have changed by DDL");
    bind(
        logged.stream().map(c -> alike(columns, c).or(() -> alike(now, c)).orElse(c)).toList(),
        Map.of());
  }

  /** Finds a column whose field takes the values of a logged one. */
  private static Optional<MysqlColumn> alike(List<MysqlColumn> among, MysqlColumn logged) {
    MysqlType sent = logged.type();
    return among.stream()
        .filter(column -> column.name().equals(logged.name()))
        .filter(column -> column.nullable() || !logged.nullable())
        .filter(
            column ->
                switch (column.type().kind()) {
                  // The log has MariaDB's own types as those in which it stores them.
                  case JSON -> sent.kind() == Kind.JSON || sent.kind() == Kind.LONGTEXT;
                  case UUID, INET4, INET6 ->
                      sent.equals(MysqlType.of(Kind.BINARY, column.type().kind().width));
                  case VECTOR -> sent.kind().holdsBytes();
                  default -> column.type().covers(sent);
                })
        .findFirst();
  }

  private ChangeWriter writer() {
    if (writer == null) {
      writer = log.table(resource(), Map.of());
    }
    return writer;
  }

  private Resource resource() {
    if (!key.stream().allMatch(part -> MysqlColumn.find(columns, part).isPresent())) {
      throw Resume.misfit(name, "it lacked its key " + key + " at this point of the log");
    }
    return attached.forms().resource(name, columns, key);
  }
}
