package dev.outfall.postgres.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.log.Subscription;
import dev.outfall.postgres.client.PgSession;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** What a capture can begin with, and yet may later harm its rows or the source's application. */
final class Hazards {
  // Whether a unique index on some of these columns is checked at once, if there is one.
  private static final String UNIQUE =
      """
      SELECT bool_or(indimmediate) FROM pg_index
      WHERE indrelid = ?::oid AND indisunique AND indisvalid AND indpred IS NULL
        AND indexprs IS NULL AND ?::text[] @> ARRAY(SELECT attname::text FROM pg_attribute
          WHERE attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1]))
      HAVING count(*) > 0""";

  private static final String AWAITED_STANDBYS =
      """
      SELECT name, slot_name IS NOT NULL
      FROM regexp_split_to_table(current_setting('synchronized_standby_slots', true), '[", ]+') name
        LEFT JOIN pg_replication_slots ON slot_name = lower(name)
      WHERE name <> '' AND active IS NOT TRUE""";

  private Hazards() {}

  /** A failover slot sends only what these standbys have, and a promoted one inherits the list. */
  static void ofFailoverSlot(PgSession session, Consumer<String> warnings) {
    for (Map.Entry<String, Boolean> slot :
        session.query(AWAITED_STANDBYS, row -> Map.entry(row.getString(1), row.getBoolean(2)))) {
      String reason = "synchronized_standby_slots holds changes back for " + slot.getKey();
      if (!slot.getValue()) {
        throw new OutfallException(ErrorCode.CONFLICT, reason + ", which does not exist")
            .hint("Take it off that list with ALTER SYSTEM, and run: SELECT pg_reload_conf();");
      }
      warnings.accept("The source's " + reason + ", whose standby is not connected.");
    }
  }

  static void check(PgSession session, Collection<TableState> tables, Subscription run) {
    // Any reader of the log can be taken for a synchronous standby.
    if (session.test("SELECT current_setting('synchronous_standby_names') ~ '[*]'")) {
      run.warn(
          "The source's synchronous_standby_names holds *, so its commits may wait for Outfall"
              + " instead of a standby. List the standbys by name.");
    }
    for (TableState table : tables) {
      if (table.partitioned() && table.key().isEmpty()) {
        run.warn(
            "Give each new partition of %s REPLICA IDENTITY FULL, or its updates will fail."
                .formatted(table.name()));
      }
      run.requireUniqueKey(table, key -> isUnique(session, table, key));
    }
  }

  /** Refuses a key that is unique only as each transaction ends. */
  private static boolean isUnique(PgSession session, TableState table, List<String> key) {
    Object columns = key.toArray(String[]::new);
    List<Boolean> immediate = session.query(UNIQUE, row -> row.getBoolean(1), table.oid(), columns);
    if (immediate.contains(false)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "the key " + key + " is deferrable, so rows may share it")
          .about(table.name())
          .hint("Leave out --key, or make that constraint NOT DEFERRABLE.");
    }
    return !immediate.isEmpty();
  }
}
