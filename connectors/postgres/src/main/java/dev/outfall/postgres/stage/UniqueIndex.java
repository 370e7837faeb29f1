package dev.outfall.postgres.stage;

import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.sink.KeyRefusals;
import dev.outfall.postgres.catalog.Relation;
import dev.outfall.postgres.client.PgSession;
import java.util.List;

/** Finds the index that a keyed write needs. */
final class UniqueIndex {
  private static final String UNIQUE_INDEX =
      """
      SELECT true FROM pg_index WHERE indrelid = ?::regclass AND indisunique AND indisvalid
        AND indimmediate AND indpred IS NULL AND indexprs IS NULL AND indnkeyatts = cardinality(?::text[])
        AND ?::text[] <@ ARRAY(SELECT attname::text FROM pg_attribute
          WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]))""";

  private UniqueIndex() {}

  /** Without such an index, nothing would keep another writer from doubling a key. */
  static void require(PgSession session, Target target, Relation table) {
    List<String> key =
        target.resource().key().stream()
            .map(name -> table.column(name).map(Relation.Attribute::name).orElse(name))
            .toList();
    Object columns = key.toArray(String[]::new);
    if (!session.test(UNIQUE_INDEX, table.name(), columns, columns)) {
      throw KeyRefusals.noUniqueIndex(
          target.policy().mode(),
          key,
          "CREATE UNIQUE INDEX ON " + table.name() + " (" + Sql.list(key) + ")");
    }
  }
}
