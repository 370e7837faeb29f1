package dev.outfall.postgres.log;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Capture;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.log.CatalogTable;
import dev.outfall.jdbc.log.Subscription;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.source.Listed;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What the catalog says of a captured table at one moment. Reading it takes no lock.
 *
 * @param key what identifies a row in the log: the replica identity's index, else the primary key
 * @param columns the numbers of its columns, by name
 * @param unlogged the generated columns that the log does not hold
 * @param lastColumn the highest number of any column
 * @param hidesGenerated whether the server forbids those in the replica identity of a published
 *     table, as it does from version 18
 * @param horizon every transaction below this one had ended before the catalog was read
 * @param policed whether row security applies to the user
 * @param leaves where its rows lie: its partitions, or itself
 * @param spellings a hash for each label of an enum and each row type in its columns, by its
 *     number. When one changes, so does the text of values that nobody has written
 * @param uniques the columns of each unique index, by its number and by that of its constraint,
 *     which outlasts REINDEX CONCURRENTLY
 */
record TableState(
    TableName name,
    long oid,
    char kind,
    List<String> key,
    Map<String, Integer> columns,
    List<String> unlogged,
    int lastColumn,
    boolean mayToast,
    boolean hidesGenerated,
    boolean policed,
    long horizon,
    Map<Long, Leaf> leaves,
    Map<Long, Long> spellings,
    Map<Long, List<String>> uniques)
    implements CatalogTable {
  private static final String KEY =
      """
      ARRAY(SELECT attname::text FROM pg_index, unnest(indkey[0:indnkeyatts - 1]) WITH ORDINALITY k (n, place)
        JOIN pg_attribute ON attrelid = c.oid AND attnum = n
        WHERE indrelid = c.oid AND indimmediate
          AND CASE c.relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END
        ORDER BY place)""";
  private static final String TABLES =
      """
      SELECT c.oid, relkind, %s, a.names, a.numbers, a.toasts,
        current_setting('server_version_num')::integer >= 180000 AND cardinality(a.unlogged) > 0,
        relnatts, row_security_active(c.oid), a.unlogged, txid_snapshot_xmin(txid_current_snapshot())
      FROM pg_class c, LATERAL (
        SELECT coalesce(array_agg(attname::text ORDER BY attnum), '{}') AS names,
          coalesce(array_agg(attnum::integer ORDER BY attnum), '{}') AS numbers,
          bool_or(attstorage <> 'p') AS toasts,
          coalesce(array_agg(attname::text)
            FILTER (WHERE attgenerated <> '' AND NOT (attgenerated = 's' AND ?)), '{}') AS unlogged
        FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) a
      WHERE c.oid = ANY (?::oid[])"""
          .formatted(KEY);
  // A partition that was created as one got its parent in the transaction that made its row type,
  // and columns in the same command, which attaching would have rewritten. A leaf also comes with a
  // branch above it, if that was attached since the leaf was made.
  private static final String LEAVES =
      """
      WITH RECURSIVE tree (root, id, tie, attached, branch_age) AS (
        SELECT id, id, 0::bigint, false, NULL::integer FROM unnest(?::oid[]) AS id
        UNION ALL
        SELECT root, inhrelid, (tie + i.xmin::text::bigint) %% 2147483647,
          own OR (age(t.xmin) < 0 OR age(t.xmin) >= branch_age) AND branch_age IS NOT NULL,
          least(branch_age, CASE WHEN own THEN age(i.xmin) END)
        FROM tree JOIN pg_inherits i ON inhparent = id AND NOT inhdetachpending
          JOIN pg_class c ON c.oid = inhrelid AND relispartition JOIN pg_type t ON t.oid = reltype,
          LATERAL (SELECT NOT (i.xmin = t.xmin AND EXISTS (
            SELECT FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0
              AND a.xmin = t.xmin AND a.cmin = t.cmin))) AS was (own))
      SELECT root, c.oid, format('%%I.%%I', nspname, relname), tie << 32 | relfilenode::bigint,
        relkind = 'r' AND relpersistence = 'p', relreplident, %s, attached,
        (SELECT sum(a.xmin::text::bigint) FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0),
        reltoastrelid
      FROM tree JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind <> 'p' ORDER BY 2"""
          .formatted(KEY);

  // The server's own types have lower numbers, and never change.
  private static final String SPELLINGS =
      """
      WITH RECURSIVE used (root, id) AS (
        SELECT attrelid, atttypid FROM pg_attribute
        WHERE attrelid = ANY (?::oid[]) AND attnum > 0 AND atttypid >= 16384
        UNION
        SELECT root, part FROM used JOIN pg_type t ON t.oid = id, LATERAL (
          VALUES (typelem), (typbasetype)
          UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
          UNION ALL SELECT rngsubtype FROM pg_range WHERE id IN (rngtypid, rngmultitypid)) p (part)
        WHERE part >= 16384)
      SELECT root, e.oid, hashtextextended(enumlabel::text, 0)
      FROM used JOIN pg_enum e ON enumtypid = id
      UNION ALL
      SELECT root, id, hashtextextended(string_agg(attnum::text, ',' ORDER BY attnum), 0)
      FROM used JOIN pg_type t ON t.oid = id
        JOIN pg_attribute ON attrelid = typrelid AND attnum > 0 AND NOT attisdropped
      GROUP BY 1, 2""";
  private static final String UNIQUES =
      """
      SELECT indrelid, id, attname FROM pg_index
        JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]),
        LATERAL (VALUES (indexrelid) UNION ALL SELECT oid FROM pg_constraint
          WHERE conrelid = indrelid AND conindid = indexrelid AND contype IN ('p', 'u')) AS ids (id)
      WHERE indrelid = ANY (?::oid[]) AND indisunique AND indimmediate AND indisvalid
        AND indpred IS NULL AND indexprs IS NULL""";

  /**
   * A relation that holds rows.
   *
   * @param file its file in the low half, and in the high half what changes if it is attached anew
   * @param attached whether it was a table of its own before, and so may have brought rows along
   * @param attributes changes with any DDL on a column. It is read in one statement with the file
   * @param toast the table of its large values, or 0. ALTER TABLE makes a new one when it rewrites
   *     rows, and VACUUM FULL and TRUNCATE do not
   */
  record Leaf(
      String sql,
      long file,
      boolean logged,
      char identity,
      List<String> key,
      boolean attached,
      long attributes,
      long toast) {}

  /**
   * Reads those of the tables that exist, in their order.
   *
   * @param generated whether the publication sends stored generated columns
   */
  static List<TableState> read(PgSession session, List<Listed> tables, boolean generated) {
    Map<Long, TableName> names =
        tables.stream().collect(Collectors.toMap(Listed::oid, Listed::name));
    return tables.stream()
        .map(Listed::oid)
        .map(read(session, names, generated)::get)
        .filter(Objects::nonNull)
        .toList();
  }

  /** The same, by their numbers. */
  static Map<Long, TableState> read(
      PgSession session, Map<Long, TableName> tables, boolean generated) {
    Object oids = tables.keySet().stream().mapToLong(Long::longValue).toArray();
    Map<Long, TableState> found = new HashMap<>();
    Session.RowReader<TableState> table =
        row -> {
          Map<String, Integer> columns = new LinkedHashMap<>();
          Integer[] numbers = (Integer[]) row.getArray(5).getArray();
          PgSession.texts(row, 4).forEach(name -> columns.put(name, numbers[columns.size()]));
          return new TableState(
              requireNonNull(tables.get(row.getLong(1))),
              row.getLong(1),
              row.getString(2).charAt(0),
              PgSession.texts(row, 3),
              columns,
              PgSession.texts(row, 10),
              row.getInt(8),
              row.getBoolean(6),
              row.getBoolean(7),
              row.getBoolean(9),
              row.getLong(11),
              new LinkedHashMap<>(),
              new LinkedHashMap<>(),
              new TreeMap<>());
        };
    session.query(TABLES, table, generated, oids).forEach(state -> found.put(state.oid(), state));
    Session.RowReader<Boolean> leaf =
        row -> {
          TableState root = found.get(row.getLong(1));
          if (root != null) {
            root.leaves.put(
                row.getLong(2),
                new Leaf(
                    row.getString(3),
                    row.getLong(4),
                    row.getBoolean(5),
                    row.getString(6).charAt(0),
                    PgSession.texts(row, 7),
                    row.getBoolean(8),
                    row.getLong(9),
                    row.getLong(10)));
          }
          return true;
        };
    session.query(LEAVES, leaf, oids);
    for (long[] row :
        session.query(
            SPELLINGS, r -> new long[] {r.getLong(1), r.getLong(2), r.getLong(3)}, oids)) {
      Optional.ofNullable(found.get(row[0])).ifPresent(root -> root.spellings.put(row[1], row[2]));
    }
    for (List<String> row : session.query(UNIQUES, Session::texts, oids)) {
      Optional.ofNullable(found.get(Long.valueOf(row.get(0))))
          .ifPresent(
              root ->
                  root.uniques
                      .computeIfAbsent(Long.valueOf(row.get(1)), id -> new ArrayList<>())
                      .add(row.get(2)));
    }
    return found;
  }

  /** Returns the numbers of what keeps a key unique. */
  List<Long> guardsOf(List<String> some) {
    return uniques.entrySet().stream()
        .filter(unique -> some.containsAll(unique.getValue()))
        .map(Map.Entry::getKey)
        .toList();
  }

  String sql() {
    return Listed.sql(name);
  }

  boolean partitioned() {
    return kind == 'p';
  }

  boolean hasUnloggedPartition() {
    return partitioned() && !leaves.values().stream().allMatch(Leaf::logged);
  }

  Map<Long, Long> byLeaf(ToLongFunction<Leaf> part) {
    Map<Long, Long> parts = new LinkedHashMap<>();
    leaves.forEach((id, leaf) -> parts.put(id, part.applyAsLong(leaf)));
    return parts;
  }

  @Override
  public Set<String> columnNames() {
    return columns.keySet();
  }

  /**
   * Refuses a table whose changes would not say which row they are of, or would not be logged. The
   * hint also mends those among all the tables that lack an identity.
   */
  void requireCapturable(Subscription run, List<TableState> all) {
    if (kind != 'r' && kind != 'p') {
      throw refusal("it is not a table, so it has no changes", "Use --read full for it.");
    } else if (run.key(this).stream().anyMatch(unlogged::contains)) {
      throw refusal(
          "its key has a generated column, which the log does not hold",
          "Name another with --key.");
    } else if (policed) {
      throw rowSecurity(name);
    }
    for (Leaf leaf : leaves.values()) {
      String alter = "Run: ALTER TABLE " + leaf.sql();
      if (!leaf.logged()) {
        throw refusal(
            leaf.sql() + " is unlogged or foreign, so its changes are not in the log",
            alter + " SET LOGGED; or leave it out with --table.");
      } else if (identifiesByGenerated(leaf)) {
        throw refusal(
            "its replica identity holds a generated column, so publishing it would make its updates fail",
            "Give it a primary key without one, and run: ALTER TABLE "
                + leaf.sql()
                + " REPLICA IDENTITY DEFAULT;");
      }
      Optional<String> lack = lackOfIdentity(run, leaf);
      if (lack.isPresent()) {
        throw refusal(
            lack.get(),
            all.stream()
                .flatMap(table -> table.withoutIdentity(run))
                .map(each -> "ALTER TABLE " + each.sql() + " REPLICA IDENTITY FULL;")
                .collect(Collectors.joining("\n", "Run: ", "")));
      }
    }
    List<String> missed =
        unlogged.stream().filter(column -> !run.needs(this).unused().contains(column)).toList();
    if (!missed.isEmpty()) {
      throw refusal(
          "the log does not hold its generated columns " + missed,
          missed.stream()
                  .map(column -> "--exclude " + name + "." + column)
                  .collect(Collectors.joining(" ", "Leave them out with ", "."))
              + " From PostgreSQL 18, stored ones arrive if the publication has publish_generated_columns.");
    }
  }

  /** Makes the refusal of a table whose policies hide rows from the user. */
  static OutfallException rowSecurity(TableName table) {
    return new OutfallException(
            ErrorCode.ACCESS_DENIED,
            "row-level security applies to it, but the log holds every row's changes")
        .about(table)
        .hint(
            "Capture as a user with BYPASSRLS and pick rows with --where, or use --read incremental.");
  }

  /** Says why the server refuses its updates and deletes while it is published, if it does. */
  Optional<String> harmOfPublishing() {
    return leaves.values().stream()
        .filter(Leaf::logged)
        .flatMap(
            leaf ->
                identifiesByGenerated(leaf)
                    ? Stream.of(
                        "the replica identity of " + leaf.sql() + " holds a generated column")
                    : leaf.identity() == 'n' || (leaf.identity() != 'f' && leaf.key().isEmpty())
                        ? Stream.of(leaf.sql() + " has no key or replica identity")
                        : Stream.<String>empty())
        .findFirst();
  }

  private boolean identifiesByGenerated(Leaf leaf) {
    return hidesGenerated
        && (leaf.identity() == 'f' || leaf.key().stream().anyMatch(unlogged::contains));
  }

  private Stream<Leaf> withoutIdentity(Subscription run) {
    return leaves.values().stream()
        .filter(leaf -> (kind == 'r' || kind == 'p') && leaf.logged())
        .filter(leaf -> lackOfIdentity(run, leaf).isPresent());
  }

  /** Says why the log must hold a leaf's whole rows, if it must and does not. */
  private Optional<String> lackOfIdentity(Subscription run, Leaf leaf) {
    List<String> wanted = run.key(this);
    Capture.Needs needs = run.needs(this);
    List<String> routing = needs.routing().stream().filter(columns::containsKey).toList();
    // A --key that names no column is refused by name later.
    if (leaf.identity() == 'f' || !columns.keySet().containsAll(wanted)) {
      return Optional.empty();
    } else if (leaf.identity() == 'n' || leaf.key().isEmpty() || wanted.isEmpty()) {
      return Optional.of(
          "it has no key or replica identity, so publishing it would make its updates fail");
    } else if (!leaf.key().containsAll(wanted)) {
      return Optional.of("its replica identity does not hold the key " + wanted);
    } else if (!leaf.key().containsAll(routing)) {
      return Optional.of(
          "its replica identity does not hold "
              + routing
              + ", so a delete would not say where its row went");
    } else if (!leaf.key().containsAll(needs.former())) {
      return Optional.of(
          "its replica identity does not hold "
              + needs.former()
              + ", so the keys of rows outside --where would show");
    }
    return Optional.of("this pipeline cannot do without the large values that an update leaves out")
        .filter(unused -> needs.wholeValues() && mayToast);
  }

  private OutfallException refusal(String reason, String hint) {
    return new OutfallException(ErrorCode.CONFLICT, reason).about(name).hint(hint);
  }
}
