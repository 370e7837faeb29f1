package dev.outfall.mysql.log;

import dev.outfall.api.Cascade;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.api.source.ChangeWriter;
import dev.outfall.api.source.Resume;
import dev.outfall.jdbc.log.FollowedTable;
import dev.outfall.jdbc.log.Subscription;
import dev.outfall.jdbc.log.TablePosition;
import dev.outfall.jdbc.log.Transaction;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.mysql.catalog.MysqlColumn;
import dev.outfall.mysql.catalog.MysqlType;
import dev.outfall.mysql.catalog.TableDefinition;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.decode.LoggedColumn;
import dev.outfall.mysql.decode.TableMap;
import dev.outfall.mysql.source.Catalog;
import dev.outfall.mysql.source.ValueForms;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One table in the stream: its columns at this point of the log, and what DDL has done to it. */
final class CapturedTable extends FollowedTable<BinlogPoint, MysqlFingerprint> {
  // MariaDB's hidden columns, for a unique index on long values, and Outfall's own.
  private static final Pattern HIDDEN =
      Pattern.compile(TableMap.UNNAMED + "|DB_ROW_HASH_[0-9]+|" + TableDefinition.ROW_NUMBER);

  final Origin origin;

  /** See {@link MysqlFingerprint}. */
  boolean cascaded;

  /** The columns whose collation was taken from the catalog, where it may be a later one. */
  final Set<String> guessed = new HashSet<>();

  /** Whether one of them was altered by a session that turns what a character set lacks into ?. */
  boolean guessedLeniently;

  private List<MysqlColumn> columns;
  // Those of the catalog at the last look, and whether DDL has come since.
  private @Nullable List<MysqlColumn> expected;
  private boolean overtaken;
  private boolean wasAltered;
  private @Nullable ChangeWriter writer;
  private @Nullable ImageChanges changes;
  // The description in the log that the changes were made for.
  private byte[] described = {};

  /** What all tables of a stream share. */
  record Origin(
      BinlogReadiness readiness, ValueForms forms, Transaction transaction, boolean logsNames) {
    MysqlSession session() {
      return readiness.session();
    }
  }

  CapturedTable(
      Catalog.Table table,
      TablePosition<BinlogPoint, MysqlFingerprint> position,
      Subscription run,
      ChangeLog log,
      Origin origin) {
    super(table, position.point(), position.fingerprint().key(), run, log);
    this.origin = origin;
    columns = position.fingerprint().columns();
    cascaded = position.fingerprint().cascaded();
  }

  List<MysqlColumn> columns() {
    return columns;
  }

  @Override
  protected MysqlFingerprint fingerprint() {
    return new MysqlFingerprint(columns, key(), isGone(), cascaded);
  }

  /** Returns it as the catalog has it now, if it does. */
  Optional<Catalog.Table> now() {
    return new Catalog(origin.session()).find(name);
  }

  /** Takes the rest of the event that describes it before each statement's rows. */
  ImageChanges changes(Packet in) {
    requirePresent();
    if (changes == null
        || !Arrays.equals(described, 0, described.length, in.bytes, in.at, in.end)) {
      byte[] description = Arrays.copyOfRange(in.bytes, in.at, in.end);
      try {
        List<LoggedColumn> logged =
            TableMap.read(in, columns, origin.forms().charsets, origin.session().mariadb())
                .orElseThrow(this::unnamed);
        follow(logged.stream().map(LoggedColumn::column).toList());
        changes = new ImageChanges(this, resource(), logged, writer());
      } catch (OutfallException e) {
        throw e.about(name);
      }
      described = description;
    }
    return changes;
  }

  /** Says whether the destinations apply what foreign keys have done to it and to others. */
  boolean cascade(List<Cascade> cascades, Collection<CapturedTable> involved) {
    involved.forEach(CapturedTable::writer);
    return log.cascade(cascades, origin.transaction.position());
  }

  void truncate() {
    requirePresent();
    origin.transaction.truncate(writer(), columns.size());
  }

  /** Takes on other columns, with what the earlier rows hold in those that are new. */
  void bind(List<MysqlColumn> next, Map<String, Optional<Object>> added) {
    columns = List.copyOf(next);
    changes = null;
    writer = log.table(resource(), added);
  }

  /** Notices another table under the name of one that is gone. */
  void refuseSuccessor() {
    if (isGone() && now().isPresent()) {
      requirePresent();
    }
  }

  /** Comes with each ALTER TABLE, and returns it as the catalog has it by now, if it does. */
  Optional<Catalog.Table> altered() {
    overtaken = true;
    wasAltered = true;
    // This also waits for DDL that the log has before the catalog does.
    now().ifPresent(table -> origin.readiness().ofTables(List.of(table)));
    Optional<Catalog.Table> now = now();
    now.ifPresent(this::requireKey);
    if (subscription.capture().defaults()
        && now.isPresent()
        && origin.forms.learnDefaults(origin.session(), now.get().listed())) {
      writer = null;
      changes = null;
    }
    return now;
  }

  /**
   * Takes the name of an index that is dropped. Rows may come to share a key without it, and the
   * catalog no longer says which columns it had.
   */
  void dropIndex(SqlText sql) {
    sql.take("IF", "EXISTS");
    if (sql.name().equalsIgnoreCase("PRIMARY")
        || now()
            .filter(table -> !key().isEmpty())
            .filter(table -> table.key().isEmpty() || !key().containsAll(table.key()))
            .isPresent()) {
      unknownValues("an index was dropped that may have kept its key unique");
    }
  }

  /** Its columns are no longer known. A history goes on only if the log will name them. */
  void unknownColumns(String reason) {
    if (!origin.logsNames) {
      throw stale(reason);
    }
    unknownValues(reason);
  }

  void expect(List<MysqlColumn> listed) {
    expected = listed;
  }

  /**
   * Comes when the stream has passed all DDL that the expected columns came from.
   *
   * @return false if it may have passed more
   */
  boolean compare() {
    boolean current = !overtaken;
    if (current && expected != null && !isGone()) {
      if (!meanings(expected).equals(meanings(columns))) {
        unknownColumns("its columns have changed outside the log");
      }
      guessed.clear();
      guessedLeniently = false;
    }
    overtaken = false;
    expected = null;
    return current;
  }

  /** Returns what a log without names does not say of some columns. */
  private static List<?> meanings(List<MysqlColumn> some) {
    return some.stream()
        .map(
            c ->
                List.of(
                    c.name(),
                    c.type().kind().holdsBytes(),
                    c.type().unsigned(),
                    c.type().labels(),
                    c.type().charset()))
        .toList();
  }

  private OutfallException unnamed() {
    String reason = "the log has other columns than expected, and does not name them";
    return now().map(Catalog.Table::columns).filter(this::wouldRecur).isEmpty()
        ? stale(reason)
        : new OutfallException(ErrorCode.UNSUPPORTED, reason)
            .hint(
                "Set binlog_row_metadata to FULL, and run outfall reset with the same arguments and --table "
                    + name
                    + ".");
  }

  /**
   * Whether a new snapshot would only lead to the same misfit, since the last one just has.
   * Otherwise DDL outside the log may have come and gone.
   */
  private boolean wouldRecur(List<MysqlColumn> listed) {
    boolean justCopied =
        described.length == 0 && !subscription.capture().from().positions().containsKey(name);
    return listed.equals(columns) && !wasAltered && (justCopied || subscription.history());
  }

  private void requirePresent() {
    if (isGone()) {
      throw stale(REPLACED);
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
    List<MysqlColumn> now = now().map(Catalog.Table::columns).orElse(List.of());
    if (wouldRecur(now) && !subscription.history()) {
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
        .filter(column -> TableMap.isStoredAs(column.type(), sent))
        .findFirst();
  }

  private ChangeWriter writer() {
    if (writer == null) {
      writer = log.table(resource(), Map.of());
    }
    return writer;
  }

  private Resource resource() {
    return resource(columns.stream().map(column -> origin.forms.field(name, column)).toList());
  }
}
