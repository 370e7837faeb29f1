package dev.outfall.sqlite.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ColumnBuilder;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.FieldNote;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.SchemaChange;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.Bisection;
import dev.outfall.jdbc.sink.ColumnMatch;
import dev.outfall.jdbc.sink.KeyRefusals;
import dev.outfall.sqlite.client.Database;
import dev.outfall.sqlite.client.StoredTable;
import dev.outfall.sqlite.client.Types;
import java.sql.PreparedStatement;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Makes the tables of a destination ready for rows: creates, checks, alters or empties them. */
final class Tables {
  // Notes each table that lost rows, with the table whose trigger may have removed them.
  private static final String SHRUNK = "_outfall_shrunk";

  private final Database database;
  private final SinkContext context;
  private final Versions versions;
  private final Map<TableName, Writing> writers = new HashMap<>();
  private final Set<String> ready = new HashSet<>();
  // The tables from which the run itself removes rows, quoted.
  private final Set<String> losing = new HashSet<>();
  private @Nullable References references;
  private boolean guarded;

  private record Writing(String table, RowsWriter writer) {}

  Tables(Database database, SinkContext context, Versions versions) {
    this.database = database;
    this.context = context;
    this.versions = versions;
  }

  TableLookup.Entry lookUp(TableName name) {
    Sql.requireTableName(name.toString());
    List<Field> fields =
        find(name).stream()
            .flatMap(table -> table.columns().stream())
            .map(Tables::described)
            .toList();
    return new TableLookup.Entry(database.location(name.toString()), fields);
  }

  void follow(TableName name, List<SchemaChange> changes) {
    for (SchemaChange change : changes) {
      if (change instanceof SchemaChange.Filled filled) {
        find(name).ifPresent(table -> fill(name, table, filled));
      } else {
        find(name).ifPresent(table -> new Alterations(database, table).apply(change));
      }
    }
  }

  private void fill(TableName name, StoredTable table, SchemaChange.Filled filled) {
    Resource resource = new Resource(name, List.of(filled.field()), List.of());
    Target target = new Target(database, table, resource, context);
    Encoder encoder = target.encoders(List.of(filled.field().getName())).get(0);
    if (encoder.generated()) {
      return;
    }
    try (ColumnBuilder column = new ColumnBuilder(filled.field(), context.allocator())) {
      column.put(filled.value());
      Batch batch =
          new Batch(resource, new Batch.Origin("", 0, 0), 1, List.of(column.finish()), null, null);
      String sql =
          "UPDATE %s SET %s = ?1 WHERE %2$s IS NOT ?1"
              .formatted(target.name(), Sql.quote(encoder.name()));
      try {
        database.call(
            connection -> {
              try (PreparedStatement statement = connection.prepareStatement(sql)) {
                statement.setObject(1, encoder.encode(batch, 0));
                return statement.executeUpdate();
              }
            });
      } finally {
        batch.release();
      }
    }
  }

  /** Only before the sink's first commit is a table emptied, or refused for the rows it holds. */
  void prepare(Resource resource, WritePolicy policy, boolean beforeFirstCommit) {
    WriteMode mode = policy.mode();
    if (mode != WriteMode.DELETE) {
      ColumnMatch.refuseCollisions(resource, Database::fold);
    }
    Optional<StoredTable> existing = find(resource.name());
    StoredTable table = existing.orElseGet(() -> create(resource, policy));
    if (policy.softDelete()) {
      new Alterations(database, table).add(ColumnType.INSTANT.field(WritePolicy.DELETED_AT, true));
      table = find(resource.name()).orElseThrow();
    }
    Target target = new Target(database, table, resource, context);
    writers.put(
        resource.name(),
        new Writing(
            Sql.quote(table.name()),
            !mode.needsKey()
                ? new Appender(target)
                : policy.key().isEmpty()
                    ? new KeylessWriter(target)
                    : new KeyedWriter(target, policy, versions)));
    boolean first = ready.add(Sql.quote(table.name())) && beforeFirstCommit;
    if (existing.isEmpty()) {
      return;
    }
    if (first) {
      policy.checkExistingRows(() -> database.countRows(target.name()));
    }
    if (references == null) {
      references = new References(database);
    }
    references.watch(table, mode, context.toleratesBadRows());
    if (mode != WriteMode.APPEND && mode != WriteMode.UPSERT) {
      losing.add(Sql.quote(table.name()));
      guardChildren(table, references);
    }
    if (first && mode == WriteMode.REPLACE) {
      empty(target.name());
    }
  }

  /** Returns how many rows were not rejected. */
  int write(Batch batch) {
    Writing writing = requireNonNull(writers.get(batch.resource().name()));
    if (!context.toleratesBadRows()) {
      writing.writer.write(batch, IntStream.range(0, batch.rowCount()).toArray());
      return batch.rowCount();
    }
    int[] order = writing.writer.order(batch);
    return Bisection.write(
        batch,
        place -> order[place],
        context,
        (from, to) -> attempt(writing, batch, Arrays.copyOfRange(order, (int) from, (int) to)));
  }

  void letGo(TableName name) {
    writers.remove(name);
  }

  private Optional<OutfallException> attempt(Writing writing, Batch batch, int[] rows) {
    database.execute("SAVEPOINT attempt");
    try {
      writing.writer.write(batch, rows);
      if (references != null) {
        references.refuseOrphans(writing.table, ready);
      }
    } catch (OutfallException e) {
      if (e.code() != ErrorCode.BAD_ROW) {
        throw e;
      }
      undo(e);
      return Optional.of(e);
    }
    database.execute("RELEASE attempt");
    return Optional.empty();
  }

  private void undo(OutfallException fault) {
    try {
      database.execute("ROLLBACK TO attempt");
      database.execute("RELEASE attempt");
    } catch (OutfallException e) {
      throw new OutfallException(
              ErrorCode.CONFLICT,
              fault.reason() + ", and that rolled back the rows before it too",
              e)
          .hint("Let the trigger raise ABORT in place of ROLLBACK.");
    }
    versions.takeLosers();
  }

  /** Refuses an epoch that would leave the file worse than it found it. */
  void check() {
    if (references != null) {
      references.check();
    }
    if (!guarded) {
      return;
    }
    String sql = "DELETE FROM temp." + SHRUNK + " RETURNING child, parent";
    for (List<String> pair :
        database.query(sql, row -> List.of(row.getString(1), row.getString(2)))) {
      if (!losing.contains(pair.get(0))) {
        throw new OutfallException(
                ErrorCode.CONFLICT,
                "writing %s fires a trigger that removes rows of %s"
                    .formatted(pair.get(1), pair.get(0)))
            .hint("Write both tables in one run, or drop that trigger.");
      }
    }
  }

  static OutfallException keptByTrigger() {
    return new OutfallException(ErrorCode.CONFLICT, "a trigger keeps its rows from being removed")
        .hint("Drop that trigger, or use --write append.");
  }

  /** A column whose declared type promises nothing has Arrow's null type. */
  static Field described(StoredTable.StoredColumn column) {
    boolean nullable = !column.notNull();
    return Types.field(column.name(), column.declared(), nullable)
        // SQLite enforces no declared length, size or scale.
        .map(
            f ->
                switch (ColumnType.of(f)) {
                  case TEXT -> ColumnType.TEXT.field(f.getName(), nullable);
                  case INT16, INT32, INT64, FLOAT32, FLOAT64, DECIMAL, NUMBER ->
                      FieldNote.ANY_NUMBER.on(f, "true");
                  default -> f;
                })
        .map(f -> Types.DECLARED.on(f, column.declared()))
        .orElseGet(() -> Field.nullable(column.name(), ArrowType.Null.INSTANCE));
  }

  private Optional<StoredTable> find(TableName name) {
    Optional<StoredTable> found = StoredTable.find(database, name.toString());
    String kind = found.map(StoredTable::kind).orElse("table");
    boolean internal = Database.fold(name.toString()).startsWith("sqlite_");
    if (internal || !kind.equals("table")) {
      String what =
          internal
              ? "a name that SQLite reserves"
              : kind.equals("view") ? "a view" : "a " + kind + " table";
      throw new OutfallException(
              internal ? ErrorCode.BAD_ROW : ErrorCode.CONFLICT, name + " is " + what + " there")
          .hint("Write to an ordinary table with --into.");
    }
    return found;
  }

  private StoredTable create(Resource resource, WritePolicy policy) {
    if (policy.mode() == WriteMode.DELETE) {
      throw KeyRefusals.noTableToDeleteFrom();
    }
    if (resource.fields().isEmpty()) {
      throw new OutfallException(
          ErrorCode.UNSUPPORTED, "it has no columns, and a SQLite table needs one");
    }
    database.execute(Previews.creation(resource, policy));
    return find(resource.name()).orElseThrow();
  }

  /** A trigger may cascade by hand, where the foreign key itself is kept from doing so. */
  private void guardChildren(StoredTable table, References keys) {
    String parent = Sql.quote(table.name());
    for (String child : table.hasTriggers(database) ? keys.children(table) : List.<String>of()) {
      guarded = true;
      database.execute("CREATE TEMP TABLE IF NOT EXISTS " + SHRUNK + " (child, parent)");
      database.execute(
          """
          CREATE TEMP TRIGGER IF NOT EXISTS %1$s AFTER DELETE ON main.%2$s
          WHEN NOT EXISTS (SELECT 1 FROM %3$s WHERE child = %4$s)
          BEGIN INSERT INTO %3$s VALUES (%4$s, %5$s); END"""
              .formatted(
                  Sql.quote(SHRUNK + child), child, SHRUNK, literal(child), literal(parent)));
    }
  }

  private static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }

  private void empty(String table) {
    database.execute("DELETE FROM " + table);
    database.failIfAWaitTimedOut();
    if (database.countRows(table) > 0) {
      throw keptByTrigger();
    }
  }
}
