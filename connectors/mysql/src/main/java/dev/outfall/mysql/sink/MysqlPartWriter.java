package dev.outfall.mysql.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.sink.ForeignKey;
import dev.outfall.jdbc.sink.KeyRefusals;
import dev.outfall.jdbc.sink.PartNote;
import dev.outfall.jdbc.sink.PartWriter;
import dev.outfall.jdbc.sink.SqlSink;
import dev.outfall.jdbc.write.BatchRows;
import dev.outfall.jdbc.write.Screening;
import dev.outfall.jdbc.write.StagedRows;
import dev.outfall.jdbc.write.Target;
import dev.outfall.mysql.catalog.InformationSchema;
import dev.outfall.mysql.catalog.StoredTable;
import dev.outfall.mysql.catalog.StoredTable.Attribute;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Server;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/**
 * One of many writers. Its parts have the target's types, so a value that does not fit shows here.
 */
final class MysqlPartWriter
    extends PartWriter<Target<Attribute, StoredTable>, MysqlPartWriter.Filling> {
  private static final Pattern CHECK = Pattern.compile("(?m)^  [\"C].* CHECK \\((.*)\\),?$");

  private final WriteSession writes;
  private final MysqlSession session;
  private final CellWriters cells;
  private final Set<String> written = new HashSet<>();
  private @Nullable List<ForeignKey> keys;

  /** A part that still takes rows. */
  static final class Filling {
    final Target<Attribute, StoredTable> target;
    final String table;
    final List<StagedRows> batches = new ArrayList<>();
    List<String> checks = List.of();
    boolean storedStay;
    long rows;

    Filling(Target<Attribute, StoredTable> target, String table) {
      this.target = target;
      this.table = table;
    }

    int nextLine() {
      return batches.isEmpty() ? 0 : batches.get(batches.size() - 1).to();
    }
  }

  MysqlPartWriter(SqlSink sink, Server server, SinkContext context) {
    super(sink, context);
    writes = new WriteSession(server);
    session = writes.sql;
    cells = new CellWriters(context, session.mariadb());
  }

  @Override
  public synchronized TableLookup.Entry lookUp(TableName name) {
    List<Field> fields =
        new MysqlCatalog(session).find(name).map(StoredTable::fields).orElse(List.of());
    return new TableLookup.Entry(session.location(name.toString()), fields);
  }

  @Override
  protected Target<Attribute, StoredTable> check(Resource resource, WritePolicy policy) {
    MysqlCatalog catalog = new MysqlCatalog(session);
    Optional<StoredTable> found = catalog.find(resource.name());
    if (found.isPresent()) {
      policy.checkExistingRows(() -> session.countRows(found.get().sql()));
    } else if (policy.mode() == WriteMode.DELETE) {
      throw KeyRefusals.noTableToDeleteFrom();
    }
    StoredTable table =
        found.orElseGet(() -> catalog.define(resource, policy).planned(resource.name().toString()));
    written.add(MysqlReferences.name(session, table));
    return Target.<Attribute, StoredTable>of(resource, policy, table).checked();
  }

  @Override
  protected Target<Attribute, StoredTable> later(Target<Attribute, StoredTable> target) {
    return Target.of(
        target.resource(), appending(target.policy().withoutOnlyIfEmpty()), target.table());
  }

  @Override
  protected Filling announce(Target<Attribute, StoredTable> target) {
    return new Filling(target, "");
  }

  @Override
  protected Filling create(Target<Attribute, StoredTable> target, Batch first) {
    Filling part = new Filling(target, PartNote.newName());
    StringJoiner columns =
        new StringJoiner(", ").add(MysqlWriter.stagingColumns(rowsOf(part, first)));
    if (screens(target) && target.key().isEmpty()) {
      target.table().uniqueKeys().stream()
          .filter(target::writes)
          .forEach(
              key ->
                  columns.add(
                      "INDEX ("
                          + AlterTable.indexed(
                              key.stream().flatMap(name -> target.table().column(name).stream()))
                          + ")"));
    }
    staging(Sql.quote(part.table));
    session.execute(
        "CREATE TABLE %s (%s) ENGINE=InnoDB ROW_FORMAT=DYNAMIC COMMENT=%s"
            .formatted(part.table, columns, PartNote.comment(context)));
    if (screens(target) && StoredTable.exists(session, target.table().name())) {
      part.checks = checksOf(part);
      part.storedStay = !replaces(target.resource().name());
    }
    return part;
  }

  @Override
  protected boolean takes(Filling part, Batch batch) {
    return part.nextLine() < Integer.MAX_VALUE - batch.rowCount()
        && part.batches.stream()
            .limit(1)
            .allMatch(first -> first.unsent().equals(rowsOf(part, batch).in("", 0).unsent()));
  }

  @Override
  protected Receipt write(Filling part, Batch batch) {
    BatchRows<Attribute> rows = rowsOf(part, batch);
    Lines lines = new Lines(rows, cells, true, part.nextLine());
    writes.committing(() -> writes.loadAll(part.table, lines.slots(true), lines));
    StagedRows staged = rows.in(part.table, part.nextLine());
    if (screens(part.target) && rows.unsent.isEmpty()) {
      screen(part, new Screening(session, rows, staged));
    }
    part.batches.add(staged);
    part.rows += rows.live(0, batch.rowCount()).count();
    return lines.receipt();
  }

  @Override
  protected VersionedBytes seal(List<Filling> all) {
    return Part.toBytes(
        all.stream()
            .map(
                part ->
                    new Part(
                        part.target.resource(),
                        part.target.policy(),
                        part.table,
                        part.rows,
                        part.batches))
            .toList());
  }

  /**
   * What the commit would refuse must show here, where a restart can mend it. A batch job that
   * fails at its commit is no worse off, and a trigger may change a row before its constraints see
   * it.
   */
  private boolean screens(Target<Attribute, StoredTable> target) {
    return (context.checkpointed() || context.toleratesBadRows()) && !target.table().hasTriggers();
  }

  private void screen(Filling part, Screening screening) {
    keys = keys != null ? keys : MysqlReferences.list(session);
    String own = MysqlReferences.name(session, part.target.table());
    screening.checks(part.checks);
    screening.parents(
        keys.stream()
            .filter(key -> key.child().equals(own) && !written.contains(key.parent()))
            .toList());
    // By key, an epoch that still waits may free a unique value.
    if (part.target.key().isEmpty()) {
      screening.uniques(part.storedStay);
    }
  }

  /** Leaves out a CHECK on columns that are not staged, which only the commit can judge. */
  private List<String> checksOf(Filling part) {
    List<String> checks = new ArrayList<>();
    String definition = new InformationSchema(session).definition(part.target.table().sql());
    for (Matcher found = CHECK.matcher(definition); found.find(); ) {
      String check = Lexer.MYSQL.withStandardTexts(found.group(1));
      try {
        session.first("SELECT 1 FROM %s WHERE NOT (%s)".formatted(part.table, check));
        checks.add(check);
      } catch (OutfallException e) {
        if (e.code() != ErrorCode.CONFLICT) {
          throw e;
        }
      }
    }
    return checks;
  }

  private BatchRows<Attribute> rowsOf(Filling part, Batch batch) {
    return new BatchRows<>(
        batch, part.target, Optional.of(context).filter(SinkContext::toleratesBadRows));
  }
}
