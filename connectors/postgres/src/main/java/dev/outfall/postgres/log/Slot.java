package dev.outfall.postgres.log;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Session;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.postgres.catalog.PgTypes;
import dev.outfall.postgres.client.PgSession;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;

/**
 * A pipeline's replication slot.
 *
 * @param own whether Outfall makes and drops it
 */
record Slot(String name, boolean own) {
  private static final String STATE =
      """
      SELECT coalesce(plugin = 'pgoutput' AND database = current_database(), false),
        wal_status = 'lost' OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL
          OR confirmed_flush_lsn IS NULL OR restart_lsn IS NULL,
        confirmed_flush_lsn - '0/0', pg_current_wal_lsn() - restart_lsn, active
      FROM pg_replication_slots s WHERE slot_name = ?""";
  // Each message of this kind has a transaction's place, and then its time.
  private static final String BEGINS =
      """
      SELECT data FROM pg_logical_slot_peek_binary_changes(?::name, ?::pg_lsn, NULL,
        'proto_version', '1', 'publication_names', ?::text)
      WHERE get_byte(data, 0) = ascii('B') AND substr(data, 2, 8) < int8send(?::bigint)
      ORDER BY data DESC LIMIT 1""";
  private static final int MOST_LOOKS = 200;
  private static final long LOOK_NANOS = 10_000_000;

  /** What the server says of it. */
  record State(boolean fits, boolean lost, long confirmed, long retainedBytes, boolean active) {}

  Optional<State> find(PgSession session) {
    Session.RowReader<State> reader =
        row ->
            new State(
                row.getBoolean(1),
                row.getBoolean(2),
                row.getLong(3),
                row.getLong(4),
                row.getBoolean(5));
    return session.query(STATE, reader, name).stream().findFirst();
  }

  /** Refuses a slot that cannot give every change from the checkpoint on, if there is one. */
  void check(Optional<State> state, OptionalLong checkpoint) {
    if (state.isPresent() && !state.get().fits()) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "the slot " + name + " is not one of pgoutput in this database")
          .hint("Name another with the option slot.");
    } else if (checkpoint.isPresent()) {
      State found = state.orElseThrow(() -> Logs.broken("the slot " + name + " is gone"));
      if (found.lost()) {
        throw Logs.broken("the slot " + name + " was invalidated, and its changes are gone");
      } else if (found.confirmed() > checkpoint.getAsLong()) {
        throw Logs.broken(
            "the slot %s is at %s, past the checkpoint at %s"
                .formatted(
                    name, WalPoint.text(found.confirmed()), WalPoint.text(checkpoint.getAsLong())));
      }
    } else if (!own && state.map(State::lost).orElse(true)) {
      throw new OutfallException(
              ErrorCode.NOT_FOUND, "the slot " + name + " does not exist, or was invalidated")
          .hint("Run: SELECT pg_create_logical_replication_slot('" + name + "', 'pgoutput');");
    }
  }

  /**
   * Refuses a log that is not the one that was read, as after a restore from a copy. A slot that
   * has heard of the point proves that it is. Otherwise what it would send again must end alike.
   */
  void requireHistory(PgSession session, Publication publication, WalPoint point) {
    State state = find(session).orElse(null);
    if (state == null || !state.fits() || state.lost() || state.confirmed() >= point.place()) {
      return;
    }
    WalPoint.Commit read = point.last();
    boolean same =
        session
            .query(
                BEGINS,
                row -> ByteBuffer.wrap(row.getBytes(1)),
                name,
                point.toString(),
                Sql.quote(publication.name()),
                point.place())
            .stream()
            .map(in -> new WalPoint.Commit(in.getLong(1), in.getLong(9) + PgTypes.EPOCH_MICROS))
            .filter(sent -> sent.place() >= read.place())
            .findFirst()
            .map(read::equals)
            .orElse(read.micros() == 0 || read.place() < state.confirmed());
    if (!same) {
      throw Logs.rewound(
          "its log up to the checkpoint at " + point + " is not the one that was read");
    }
  }

  /** Gives the server a moment to reach a state, since it learns of our part on its own time. */
  void await(PgSession session, Predicate<State> reached) {
    for (int i = 0; i < MOST_LOOKS && !find(session).map(reached::test).orElse(true); i++) {
      LockSupport.parkNanos(LOOK_NANOS);
    }
  }

  void drop(PgSession session) {
    await(session, state -> !state.active());
    session.first(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
            + " WHERE slot_name = ? AND database = current_database()",
        name);
  }
}
