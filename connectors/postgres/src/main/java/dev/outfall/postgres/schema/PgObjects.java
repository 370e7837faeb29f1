package dev.outfall.postgres.schema;

import dev.outfall.api.source.Selection;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.schema.Lexer;
import dev.outfall.jdbc.schema.OwnObject;
import dev.outfall.jdbc.schema.Phase;
import dev.outfall.jdbc.schema.SqlText;
import dev.outfall.jdbc.schema.TableSchema;
import dev.outfall.jdbc.source.TextColumns;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.catalog.TypeCatalog;
import dev.outfall.postgres.catalog.TypeDefinition;
import dev.outfall.postgres.client.PgSession;
import dev.outfall.postgres.source.Listed;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.arrow.vector.types.pojo.Field;

/** Finds what a database holds beside the columns and constraints of the tables that are read. */
final class PgObjects {
  private static final String OF_USERS =
      "%1$s >= 16384 AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = '%2$s'::regclass AND e.objid = %1$s AND e.deptype = 'e')";
  // Each row has its table or 0, what it is, its text, and its phase unless it is left behind.
  private static final String ALL =
      """
      WITH r AS (SELECT c.*, c.oid::regclass AS name, CASE WHEN relkind IN ('r', 'p') OR relispartition THEN coalesce(pg_partition_root(c.oid)::oid, c.oid) ELSE 0 END AS root
        FROM pg_class c WHERE relpersistence <> 't' AND %1$s)
      SELECT * FROM (
      SELECT root, 'partition ' || name, format('CREATE TABLE %%s PARTITION OF %%s %%s%%s', name, inhparent::regclass, pg_get_expr(relpartbound, oid), ' PARTITION BY ' || pg_get_partkeydef(oid)),
        'ATTACHMENTS', (SELECT count(*) FROM pg_partition_ancestors(oid)) FROM r JOIN pg_inherits ON inhrelid = oid WHERE relispartition AND relkind IN ('r', 'p', 'f')
      UNION ALL SELECT root, '', format('ALTER TABLE %%s ALTER %%I SET DEFAULT %%s', name, attname, pg_get_expr(adbin, adrelid)), 'DEPENDENTS', 99
        FROM r JOIN pg_attrdef ON adrelid = r.oid JOIN pg_attribute a ON attrelid = adrelid AND attnum = adnum WHERE relispartition AND attgenerated = ''
        AND NOT EXISTS (SELECT FROM pg_attrdef d JOIN pg_attribute p ON (p.attrelid, p.attnum) = (d.adrelid, d.adnum)
          WHERE d.adrelid = root AND p.attname = a.attname AND pg_get_expr(d.adbin, d.adrelid) = pg_get_expr(pg_attrdef.adbin, r.oid))
      UNION ALL SELECT root, format('constraint of %%s.%%I', name, attname), format('ALTER TABLE %%s ALTER %%I SET NOT NULL', name, attname), 'DEPENDENTS', 99
        FROM r JOIN pg_attribute a ON attrelid = oid WHERE relispartition AND relkind IN ('r', 'p') AND attnotnull
        AND NOT (SELECT attnotnull FROM pg_attribute p WHERE p.attrelid = root AND p.attname = a.attname)
      UNION ALL SELECT root, format('constraint %%I of %%s', conname, name), format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', name, conname, pg_get_constraintdef(k.oid)), 'DEPENDENTS', 99
        FROM r JOIN pg_constraint k ON conrelid = r.oid WHERE relispartition AND contype IN ('p', 'u', 'x', 'c', 'f') AND conparentid = 0 AND coninhcount = 0
      UNION ALL SELECT root, 'index ' || indexrelid::regclass, replace(pg_get_indexdef(indexrelid), ' ON ONLY ' || name, ' ON ' || name), 'DEPENDENTS', 101
        FROM r JOIN pg_index ON indrelid = oid WHERE (relispartition OR relkind = 'm') AND indisvalid
        AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid) AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype <> 'f')
      UNION ALL SELECT root, 'inheritance of ' || name, format('ALTER TABLE %%s INHERIT %%s', name, inhparent::regclass), 'DEPENDENTS', inhseqno
        FROM r JOIN pg_inherits ON inhrelid = oid WHERE relkind = 'r' AND NOT relispartition
      UNION ALL SELECT 0, 'view ' || name, format('CREATE %%sVIEW %%s%%s AS%%s', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, name, ' WITH (' || array_to_string(reloptions, ', ') || ')', rtrim(pg_get_viewdef(oid), ';')), 'DEPENDENTS', 100
        FROM r WHERE relkind IN ('v', 'm')
      UNION ALL SELECT coalesce(root, 0), CASE WHEN relkind IN ('r', 'p') AND NOT relispartition AND classoid = 'pg_class'::regclass THEN '' ELSE 'comment on ' || o.identity END,
        format('COMMENT ON %%s %%s IS %%L', CASE WHEN objsubid > 0 THEN 'COLUMN' WHEN o.type = 'table constraint' THEN 'CONSTRAINT' ELSE upper(o.type) END, o.identity, description), 'DEPENDENTS', 102
        FROM pg_description CROSS JOIN pg_identify_object(classoid, objoid, objsubid) o
        LEFT JOIN r ON r.oid = coalesce((SELECT conrelid FROM pg_constraint WHERE oid = objoid), (SELECT indrelid FROM pg_index WHERE indexrelid = objoid), objoid)
        WHERE objoid >= 16384 AND classoid IN ('pg_class'::regclass, 'pg_constraint'::regclass, 'pg_type'::regclass, 'pg_namespace'::regclass) AND o.type <> 'domain constraint'
        AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = classoid AND e.objid = objoid AND e.deptype = 'e')
        AND o.identity !~ '(^|\\.)_outfall'
      UNION ALL SELECT 0, 'default of domain ' || oid::regtype, format('ALTER DOMAIN %%s SET DEFAULT %%s', oid::regtype, pg_get_expr(typdefaultbin, 0)), 'DEPENDENTS', 99
        FROM pg_type t WHERE typdefaultbin IS NOT NULL AND %2$s
      UNION ALL SELECT 0, 'constraint of domain ' || contypid::regtype, format('ALTER DOMAIN %%s ADD CONSTRAINT %%I %%s', contypid::regtype, conname, pg_get_constraintdef(oid)), 'DEPENDENTS', 99
        FROM pg_constraint WHERE contypid <> 0 AND NOT convalidated
      UNION ALL SELECT root, 'replica identity of ' || name, format('ALTER TABLE %%s REPLICA IDENTITY %%s', name, CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING'
          ELSE (SELECT format('USING INDEX %%I', i.relname) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = r.oid AND indisreplident) END), 'DEPENDENTS', 102
        FROM r WHERE relkind IN ('r', 'p') AND relreplident <> 'd'
      UNION ALL SELECT root, 'settings of ' || name, format('ALTER TABLE %%s%%s %%s', CASE relkind WHEN 'm' THEN '' ELSE 'ONLY ' END, name, string_agg(action, ', ' ORDER BY action)), 'DEPENDENTS', 102
        FROM r, LATERAL (
          SELECT format('ALTER %%I SET ', attname) || unnest(ARRAY['STATISTICS ' || nullif(attstattarget, -1), '(' || array_to_string(attoptions, ', ') || ')',
              'STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
              'COMPRESSION ' || CASE to_jsonb(a) ->> 'attcompression' WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END])
            FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = r.oid AND attnum > 0
          UNION ALL SELECT format('CLUSTER ON %%I', i.relname) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = r.oid AND indisclustered
          UNION ALL SELECT 'SET (toast.' || unnest(reloptions) || ')' FROM pg_class WHERE oid = r.reltoastrelid
        ) AS actions (action) WHERE relkind IN ('r', 'p', 'm') AND action IS NOT NULL GROUP BY root, name, relkind
      UNION ALL SELECT 0, format('default of %%s.%%I', name, attname), format('ALTER VIEW %%s ALTER %%I SET DEFAULT %%s', name, attname, pg_get_expr(adbin, adrelid)), 'DEPENDENTS', 102
        FROM r JOIN pg_attrdef ON adrelid = r.oid JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE relkind = 'v'
      UNION ALL SELECT 0, 'collation of ' || what, 'COLLATE ' || own::regcollation, '', 0 FROM (
          SELECT 'domain ' || t.oid::regtype, typcollation, typbasetype FROM pg_type t WHERE %2$s
          UNION ALL SELECT format('attribute %%s.%%I', name, attname), attcollation, atttypid FROM r JOIN pg_attribute ON attrelid = oid WHERE relkind = 'c'
        ) AS collated (what, own, base) JOIN pg_type ON oid = base AND typcollation <> own
      UNION ALL SELECT root, 'tie of ' || name || ' to its type', format('ALTER TABLE %%s OF %%s', name, reloftype::regtype), 'DEPENDENTS', 102 FROM r WHERE reloftype <> 0
      UNION ALL SELECT 0, 'publication ' || pubname, format('CREATE PUBLICATION %%I%%s', pubname,
          (SELECT ' FOR TABLE ' || string_agg(format('%%I.%%I', schemaname, tablename), ', ') FROM pg_publication_tables t WHERE t.pubname = p.pubname)), '', 0
        FROM pg_publication p WHERE pubname !~ '^_?outfall'
      UNION ALL SELECT stxrelid, 'statistics ' || stxname, pg_get_statisticsobjdef(oid), 'DEPENDENTS', 99 FROM pg_statistic_ext
      UNION ALL SELECT 0, 'routine ' || oid::regprocedure, CASE WHEN prokind = 'a' THEN 'CREATE AGGREGATE ' || oid::regprocedure ELSE pg_get_functiondef(oid) END, '', 0
        FROM pg_proc p WHERE %3$s AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'i')
      UNION ALL SELECT root, format('trigger %%I of %%s', tgname, name), pg_get_triggerdef(g.oid), '', 0 FROM r JOIN pg_trigger g ON tgrelid = r.oid WHERE NOT tgisinternal AND tgparentid = 0
      UNION ALL SELECT root, format('rule %%I of %%s', rulename, name), pg_get_ruledef(w.oid), '', 0 FROM r JOIN pg_rewrite w ON ev_class = r.oid WHERE rulename <> '_RETURN'
      UNION ALL SELECT root, 'row security of ' || name, format('ALTER TABLE %%s ENABLE ROW LEVEL SECURITY', name), '', 0 FROM r WHERE relrowsecurity
      UNION ALL SELECT root, format('policy %%I of %%s', policyname, name), format('CREATE POLICY %%I ON %%s AS %%s FOR %%s TO %%s%%s%%s', policyname, name, permissive, cmd, array_to_string(roles, ', '), ' USING (' || qual || ')', ' WITH CHECK (' || with_check || ')'), '', 0
        FROM r JOIN pg_policies ON format('%%I.%%I', schemaname, tablename) = name::text
      UNION ALL SELECT root, 'rights on ' || name, string_agg(format('GRANT %%s ON %%s TO %%s', rights, name, who), E';\\n' ORDER BY who), '', 0 FROM (
          SELECT root, name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS who, string_agg(privilege_type || columns, ', ') AS rights
          FROM r, LATERAL (SELECT relacl, '' UNION ALL SELECT attacl, format(' (%%I)', attname) FROM pg_attribute WHERE attrelid = r.oid) AS acl (list, columns), aclexplode(list)
          WHERE grantee <> relowner AND relname !~ '^_outfall' GROUP BY 1, 2, 3) AS grants GROUP BY root, name
      UNION ALL SELECT 0, 'rights on schema ' || nspname, array_to_string(nspacl, ', '), '', 0 FROM pg_namespace n WHERE nspacl IS NOT NULL AND %4$s
      UNION ALL SELECT 0, 'default rights of ' || defaclrole::regrole, array_to_string(defaclacl, ', '), '', 0 FROM pg_default_acl
      UNION ALL SELECT 0, 'settings of the database' || CASE WHEN setrole <> 0 THEN ' for ' || setrole::regrole ELSE '' END,
        (SELECT string_agg(CASE WHEN s ~ '^[^=]*\\.' THEN split_part(s, '=', 1) ELSE s END, ', ') FROM unnest(setconfig) s), '', 0
        FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase AND datname = current_database()
      UNION ALL SELECT 0, 'large objects', count(*) || ' objects', '', 0 FROM pg_largeobject_metadata HAVING count(*) > 0
      UNION ALL SELECT 0, o.type || ' ' || o.identity, pg_describe_object(class, id, 0), '', 0 FROM (
          SELECT 'pg_class'::regclass::oid, ftrelid FROM pg_foreign_table
          UNION ALL SELECT tableoid, oid FROM pg_operator UNION ALL SELECT tableoid, oid FROM pg_cast UNION ALL SELECT tableoid, oid FROM pg_collation
          UNION ALL SELECT tableoid, oid FROM pg_ts_config UNION ALL SELECT tableoid, oid FROM pg_event_trigger UNION ALL SELECT tableoid, oid FROM pg_foreign_server
        ) AS others (class, id), pg_identify_object(class, id, 0) o
        WHERE id >= 16384 AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = id AND deptype IN ('e', 'i'))
      ) AS objects ORDER BY 5, 2, 3"""
          .formatted(
              OF_USERS.formatted("c.oid", "pg_class"),
              OF_USERS.formatted("t.oid", "pg_type"),
              OF_USERS.formatted("p.oid", "pg_proc"),
              OF_USERS.formatted("n.oid", "pg_namespace"));
  // An extension comes along if something of the user's needs it.
  private static final String EXTENSIONS =
      """
      SELECT quote_ident(extname), extnamespace::regnamespace, EXISTS (
        SELECT FROM pg_depend member JOIN pg_depend user_ ON (user_.refclassid, user_.refobjid) = (member.classid, member.objid)
        WHERE member.refobjid = x.oid AND member.deptype = 'e' AND user_.deptype = 'n'
          AND user_.classid IN ('pg_class'::regclass, 'pg_attrdef'::regclass, 'pg_constraint'::regclass)
          AND NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = (user_.classid, user_.objid, 'e')))
      FROM pg_extension x WHERE extname <> 'plpgsql' ORDER BY oid""";

  private final PgSession session;
  private final TypeCatalog types;
  private final List<List<String>> routines;
  private final List<PgSequence> sequences;
  private final List<Long> selected = new ArrayList<>();
  private final Set<PgSequence> numbering = new HashSet<>();
  private final List<OwnObject> found = new ArrayList<>();

  PgObjects(PgSession session, TypeCatalog types) {
    this.session = session;
    this.types = types;
    routines =
        session.list(
            "SELECT DISTINCT nspname, proname FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE "
                + OF_USERS.formatted("p.oid", "pg_proc")
                + " AND prolang <> 12",
            Session::texts);
    sequences = PgSequence.all(session);
  }

  /** Comes for each table that is read, in their order. */
  void select(long table) {
    selected.add(table);
  }

  /** Finds the one that a column owns, or else one that nothing but its default draws from. */
  Optional<PgSequence> sequenceOf(long table, String column, String byDefault) {
    String users =
        "SELECT count(*) = 1 FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ?::regclass";
    return sequences.stream()
        .filter(each -> each.table() == table && each.column().equals(column))
        .findFirst()
        .or(
            () ->
                sequences.stream()
                    .filter(each -> each.table() == 0 && each.call().equals(byDefault))
                    .filter(each -> session.test(users, each.name()))
                    .findFirst());
  }

  /** Says that other dialects get this sequence as their column's numbering. */
  void numbersAColumn(PgSequence sequence) {
    numbering.add(sequence);
  }

  void leave(OwnObject object) {
    found.add(object);
  }

  /** Lists as left behind what calls a routine of the user's. */
  boolean canCarry(String what, String text) {
    SqlText sql = Lexer.STANDARD.read(text);
    Optional<List<String>> called =
        routines.stream()
            .filter(
                name ->
                    text.contains(name.get(1).replace("\"", "\"\""))
                        && sql.mentions(name.get(0), ".", name.get(1), "("))
            .findFirst();
    called.ifPresent(
        name ->
            leave(OwnObject.left(what, text, "it needs the routine " + String.join(".", name))));
    return called.isEmpty();
  }

  List<OwnObject> all(List<TableSchema> tables) {
    String schemas =
        "SELECT nspname FROM pg_namespace n WHERE nspname !~ '^(pg_|_outfall)' AND "
            + OF_USERS.formatted("n.oid", "pg_namespace");
    session.list(schemas, row -> row.getString(1)).stream()
        .map(PgDdl::schema)
        .forEach(
            step -> found.add(OwnObject.detail(step.sql(), step.phase()).unless(step.skipIf())));
    for (List<String> row : session.list(EXTENSIONS, Session::texts)) {
      String sql =
          "CREATE EXTENSION IF NOT EXISTS %s SCHEMA %s CASCADE".formatted(row.get(0), row.get(1));
      found.add(
          OwnObject.carried(
              "extension " + row.get(0),
              sql,
              row.get(2).equals("t") ? Phase.PREREQUISITES : Phase.DEPENDENTS));
    }
    for (PgSequence sequence : sequences) {
      int owner = selected.indexOf(sequence.table());
      if (sequence.table() == 0
          || owner >= 0
          || tables.stream().anyMatch(table -> table.definition.contains(sequence.call()))) {
        found.addAll(
            sequence.objects(
                numbering.contains(sequence),
                owner < 0 ? Optional.empty() : Optional.of(Listed.sql(tables.get(owner).name()))));
      }
    }
    addUnusedTypes(tables);
    Set<Long> wanted = new HashSet<>(selected);
    for (List<String> row : session.list(ALL, Session::texts)) {
      if (!row.get(0).equals("0") && !wanted.contains(Long.valueOf(row.get(0)))) {
        continue;
      }
      if (row.get(3).isEmpty()) {
        found.add(OwnObject.left(row.get(1), row.get(2).strip()));
      } else if (canCarry(row.get(1), row.get(2))) {
        found.add(OwnObject.carried(row.get(1), row.get(2), Phase.valueOf(row.get(3))));
      }
    }
    return found;
  }

  /** The types of columns come with their tables. */
  private void addUnusedTypes(List<TableSchema> tables) {
    Set<TypeDefinition> known =
        tables.stream()
            .flatMap(table -> table.columns.stream())
            .flatMap(column -> TypeDefinition.of(column.field).stream())
            .collect(Collectors.toCollection(HashSet::new));
    String sql =
        "SELECT t.oid FROM pg_type t LEFT JOIN pg_class c ON c.oid = typrelid WHERE (typtype IN ('e', 'd', 'r') OR relkind = 'c') AND "
            + OF_USERS.formatted("t.oid", "pg_type")
            + " ORDER BY 1";
    for (long oid : session.list(sql, row -> row.getLong(1))) {
      Field field =
          types.field(
              new TextColumns(List.of()),
              Selection.QUERY,
              new Relation.Attribute("", types.type(oid, -1), false));
      TypeDefinition.of(field).stream()
          .filter(known::add)
          .forEach(
              type ->
                  found.add(
                      OwnObject.carried("type " + type.name(), type.sql(), Phase.DEPENDENTS)
                          .unless(PgDdl.typeExists(type.name()))));
    }
  }
}
