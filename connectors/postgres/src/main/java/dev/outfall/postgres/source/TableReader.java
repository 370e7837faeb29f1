package dev.outfall.postgres.source;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Bound;
import dev.outfall.api.source.RowWriter;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.SessionPool;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.source.RangedTable;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.catalog.Money;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.catalog.TypeCatalog;
import dev.outfall.postgres.client.Locks;
import dev.outfall.postgres.client.PgNames;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.copy.CopyDecoder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Describes tables to the engine, cuts them into ranges of pages, and reads those by COPY. */
public final class TableReader {
  private static final long LEAST_PAGES_PER_PART = 2_048;
  private static final int PARTS_PER_THREAD = 4;

  // Ranges need the TID range scans of PostgreSQL 14, pages to be what rows live in, and the right
  // to read ctid, which no grant on some columns gives.
  private static final String SIZE =
      """
      SELECT max(pages), sum(pages), sum(reltuples) FILTER (WHERE reltuples > 0),
        bool_and(amname IS NOT DISTINCT FROM 'heap')
          AND current_setting('server_version_num')::integer >= 140000
          AND has_table_privilege(?, 'SELECT'),
        string_agg(c.oid::text, ','), bool_or(relhassubclass)
      FROM pg_class c LEFT JOIN pg_am a ON a.oid = relam,
        LATERAL (SELECT pg_relation_size(c.oid) / current_setting('block_size')::integer) s (pages)
      WHERE relkind <> 'p' AND c.oid = ANY (
        ARRAY(SELECT relid FROM pg_partition_tree(?::regclass)) || ?::regclass)""";

  private final SessionPool<PgSession> sessions;
  private final Locks locks;
  private final TextColumns asText;
  private final SourceContext context;
  // Such a database holds any bytes as text, and fails a whole COPY that meets one which is not
  // UTF-8.
  private final boolean uncheckedText;

  /** What is known of a table's storage, over all of its partitions. */
  private record Size(
      long longest, long pages, long rows, boolean splits, String leaves, boolean inherited) {}

  /**
   * A table's or a query's rows.
   *
   * @param select yields the resource's fields in binary
   * @param from an item of FROM that is called {@code query}
   * @param tables those that reading may wait for; empty if they are not known
   */
  public record Rows(
      TableReader reader,
      Resource resource,
      List<Relation.Attribute> columns,
      List<String> select,
      String from,
      List<String> tables,
      Optional<String> location)
      implements RangedTable.Selectable {

    @Override
    public Rows withOnly(Set<String> names) {
      List<Integer> kept =
          IntStream.range(0, columns.size())
              .filter(i -> names.contains(columns.get(i).name()))
              .boxed()
              .toList();
      return new Rows(
          reader,
          resource.withOnly(names),
          kept.stream().map(columns::get).toList(),
          kept.stream().map(select::get).toList(),
          from,
          tables,
          location);
    }

    /**
     * Leaves out the bounds on columns that the server would compare otherwise than by their text.
     */
    @Override
    public List<String> conditions(List<Bound> bounds) {
      return bounds.stream()
          .filter(
              bound -> {
                int index = resource.indexOf(bound.column());
                return PgTypes.isBinary(
                    resource.fields().get(index), columns.get(index).type().base());
              })
          .flatMap(bound -> Sql.condition(Sql.quote(bound.column()), bound).stream())
          .toList();
    }

    @Override
    public void read(String where, RowWriter out) {
      copy("", where, out, null);
    }

    /** A filter takes the {@code leading} fields of the select list. */
    void copy(String leading, String where, RowWriter out, @Nullable Predicate<ByteBuffer> filter) {
      reader.copy(this, leading, where, out, filter);
    }

    public Rows withFields(List<Field> fields) {
      return new Rows(
          reader,
          new Resource(resource.name(), fields, resource.key()),
          columns,
          select,
          from,
          tables,
          location);
    }
  }

  public TableReader(
      PgSession first,
      SessionPool<PgSession> sessions,
      Locks locks,
      TextColumns asText,
      SourceContext context) {
    this.sessions = sessions;
    this.locks = locks;
    this.asText = asText;
    this.context = context;
    uncheckedText = first.encoding().equals("SQL_ASCII");
  }

  public static String quoted(TableName name) {
    return PgNames.qualify(requireNonNull(name.schema()), name.name());
  }

  /** Call it within {@link PgSession#qualifying}. */
  public static Relation describe(PgSession session, TypeCatalog types, TableName name) {
    return Relation.find(session, types, quoted(name))
        .orElseThrow(() -> new OutfallException(ErrorCode.NOT_FOUND, "it was dropped").about(name));
  }

  /** Call it within {@link PgSession#qualifying}. */
  public Rows rows(TypeCatalog types, String database, TableName name, Relation relation) {
    return project(
        types,
        name,
        relation.columns(),
        relation.key(),
        relation.ownRows() + " AS query",
        Optional.of(database));
  }

  Rows rows(UserQuery query) {
    return query
        .session()
        .qualifying(
            () ->
                project(
                    query.types(),
                    Selection.QUERY,
                    query.columns(),
                    List.of(),
                    query.from(),
                    Optional.empty()));
  }

  /** Reads all of a table. */
  public SourceTable table(PgSession session, Rows all, Relation relation) {
    TableName name = all.resource().name();
    Size size = locks.waiting(all.tables(), Locks.Mode.READ, () -> size(session, relation.name()));
    if (size.inherited() && !context.selection().tables().isEmpty()) {
      context
          .warnings()
          .accept("Tables that inherit from " + name + " are not part of it; select them too.");
    }
    long ranges = 1;
    if (size.splits() && context.parallelism() > 1) {
      long most = (long) PARTS_PER_THREAD * context.parallelism();
      ranges = Math.max(1, Math.min(size.longest() / LEAST_PAGES_PER_PART, most));
    }
    Map<String, List<String>> parts = new LinkedHashMap<>();
    for (long i = 0; i < ranges; i++) {
      long first = size.longest() * i / ranges;
      List<String> where = new ArrayList<>();
      if (i > 0) {
        where.add("ctid >= '(" + first + ",0)'");
      }
      if (i < ranges - 1) {
        where.add("ctid < '(" + size.longest() * (i + 1) / ranges + ",0)'");
      }
      if (relation.kind() == 'p' && ranges > 1) {
        // A partition that is attached meanwhile would show in some ranges and not in others.
        where.add("tableoid IN (" + size.leaves() + ")");
      }
      parts.put(ranges > 1 ? "the pages from " + first : "", where);
    }
    OptionalLong rows = size.rows() > 0 ? OptionalLong.of(size.rows()) : OptionalLong.empty();
    return new RangedTable(all, () -> parts, size.pages(), rows, List.of());
  }

  private Rows project(
      TypeCatalog types,
      TableName name,
      List<Relation.Attribute> columns,
      List<String> key,
      String from,
      Optional<String> database) {
    List<Field> fields = new ArrayList<>();
    List<String> select = new ArrayList<>();
    for (Relation.Attribute column : columns) {
      Field field = types.field(asText, name, column);
      fields.add(field);
      ColumnType type = ColumnType.of(field);
      String value = Sql.quote(column.name());
      if (Money.SCALE.of(field).isPresent()) {
        select.add(Money.amount(value));
      } else if (uncheckedText && (type == ColumnType.TEXT || type == ColumnType.JSON)) {
        select.add("convert_to(" + PgTypes.printed(value) + ", 'SQL_ASCII')");
      } else if (type == ColumnType.NUMBER || type == ColumnType.JSON) {
        select.add(value + "::text");
      } else {
        select.add(PgTypes.isBinary(field, column.type().base()) ? value : PgTypes.printed(value));
      }
    }
    return new Rows(
        this,
        new Resource(name, fields, key),
        columns,
        select,
        from,
        database.isPresent() ? List.of(quoted(name)) : List.of(),
        database.map(place -> place + "/" + quoted(name)));
  }

  private void copy(
      Rows rows,
      String leading,
      String where,
      RowWriter out,
      @Nullable Predicate<ByteBuffer> filter) {
    String sql =
        "COPY (SELECT %s%s FROM %s%s) TO STDOUT (FORMAT binary)"
            .formatted(leading, String.join(", ", rows.select()), rows.from(), where);
    CopyDecoder decoder = new CopyDecoder(rows.resource(), out, filter, uncheckedText);
    Session.Work<CopyOut> work =
        connection -> {
          CopyOut copy = connection.unwrap(PGConnection.class).getCopyAPI().copyOut(sql);
          for (byte[] row = copy.readFromCopy(); row != null; row = copy.readFromCopy()) {
            decoder.decode(row);
          }
          decoder.finish(copy.getHandledRowCount());
          return copy;
        };
    locks.waiting(
        rows.tables(), Locks.Mode.READ, () -> sessions.call(session -> session.call(work)));
  }

  private static Size size(PgSession session, String table) {
    Session.RowReader<Size> reader =
        row ->
            new Size(
                row.getLong(1),
                row.getLong(2),
                (long) row.getDouble(3),
                row.getBoolean(4),
                Objects.toString(row.getString(5), ""),
                row.getBoolean(6));
    return session.query(SIZE, reader, table, table, table).get(0);
  }
}
