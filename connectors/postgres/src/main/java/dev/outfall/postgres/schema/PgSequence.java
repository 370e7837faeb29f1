package dev.outfall.postgres.schema;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.schema.OwnObject;
import dev.outfall.jdbc.schema.Phase;
import dev.outfall.postgres.client.PgSession;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A sequence.
 *
 * @param table the one whose column owns it, or 0
 * @param position what follows its name in {@code setval}; empty if the user may not read that
 */
record PgSequence(
    String name,
    String type,
    String options,
    boolean countsByOne,
    long table,
    String column,
    boolean ofIdentity,
    String position,
    long next) {
  private static final String ALL =
      """
      SELECT seqrelid::regclass, seqtypid::regtype,
        format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s', seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END),
        seqincrement = 1 AND NOT seqcycle, coalesce(refobjid, 0), coalesce(attname, ''), coalesce(deptype = 'i', false),
        has_sequence_privilege(seqrelid, 'SELECT')
      FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid AND relpersistence <> 't'
      LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid AND refclassid = classid AND deptype IN ('a', 'i')
      LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
      WHERE NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = 'pg_class'::regclass AND e.objid = seqrelid AND e.deptype = 'e')
      ORDER BY seqrelid""";

  static List<PgSequence> all(PgSession session) {
    return session.list(
        ALL,
        row -> {
          List<String> at =
              row.getBoolean(8)
                  ? session
                      .list(
                          "SELECT last_value || ', ' || is_called, least(last_value::numeric + is_called::int, "
                              + Long.MAX_VALUE
                              + ") FROM "
                              + row.getString(1),
                          Session::texts)
                      .get(0)
                  : List.of("", "1");
          return new PgSequence(
              row.getString(1),
              row.getString(2),
              row.getString(3),
              row.getBoolean(4),
              row.getLong(5),
              row.getString(6),
              row.getBoolean(7),
              at.get(0),
              Long.parseLong(at.get(1)));
        });
  }

  /** Returns the default of a column that draws from it. */
  String call() {
    return "nextval(" + Sql.literal(name) + "::regclass)";
  }

  /** Returns what builds it, where its table's definition does not. */
  List<OwnObject> objects(boolean numbersAColumn, Optional<String> owner) {
    if (position.isEmpty()) {
      throw new OutfallException(
              ErrorCode.ACCESS_DENIED,
              "the user may not see where the sequence " + name + " stands")
          .hint("Grant it SELECT ON ALL SEQUENCES IN SCHEMA, for each schema.");
    }
    List<OwnObject> all = new ArrayList<>();
    if (!ofIdentity) {
      all.add(
          OwnObject.carried(
                  numbersAColumn ? "" : "sequence " + name,
                  "CREATE SEQUENCE %s AS %s %s".formatted(name, type, options),
                  Phase.PREREQUISITES)
              .undoneBy("DROP SEQUENCE IF EXISTS " + name));
      owner.ifPresent(
          sql ->
              all.add(
                  OwnObject.detail(
                      "ALTER SEQUENCE %s OWNED BY %s.%s".formatted(name, sql, Sql.quote(column)),
                      Phase.ATTACHMENTS)));
    }
    all.add(
        OwnObject.detail(
            "SELECT setval(%s, %s)".formatted(Sql.literal(name), position), Phase.POSITIONS));
    return all;
  }
}
