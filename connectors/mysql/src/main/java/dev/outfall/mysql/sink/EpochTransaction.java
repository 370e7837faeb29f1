package dev.outfall.mysql.sink;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.write.References;
import dev.outfall.jdbc.write.Target;
import dev.outfall.mysql.catalog.StoredTable;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The one transaction in which an epoch changes the tables that exist.
 *
 * <p>A table that the transaction has touched cannot be altered before it ends. So a run with
 * checkpoints holds its writes back, up to a limit, and a change of schema in the midst of an epoch
 * mostly finds the table untouched.
 */
final class EpochTransaction implements AutoCloseable {
  private record Write(
      Target<?, StoredTable> target, References.Watch keys, Runnable work, Runnable release) {}

  private final WriteSession session;
  private final boolean namesOrphans;
  private final long heldLimit;
  private final Deque<Write> held = new ArrayDeque<>();
  private final Set<String> touched = new HashSet<>();
  private @Nullable References references;
  private long heldBytes;
  private boolean begun;
  private boolean touchedKeys;

  private @Nullable OutfallException failure;

  EpochTransaction(WriteSession session, long heldLimit, boolean namesOrphans) {
    this.session = session;
    this.namesOrphans = namesOrphans;
    this.heldLimit = heldLimit;
  }

  synchronized References.Watch watch(Target<?, StoredTable> target) {
    if (references == null) {
      references = new MysqlReferences(session.sql, namesOrphans);
    }
    return references.watch(
        MysqlReferences.name(session.sql, target.table()), target.resource().name());
  }

  /**
   * Adds work that is done in its turn, by a later batch or by {@link #finish}. Its batch is
   * retained until then.
   */
  synchronized void add(
      Target<?, StoredTable> target,
      References.Watch keys,
      @Nullable Lines lines,
      Consumer<WriteSession> work) {
    Runnable release = lines == null ? () -> {} : lines.rows.batch.retain()::release;
    held.add(new Write(target, keys, () -> work.accept(session), release));
    heldBytes += lines == null ? 0 : lines.rows.batch.bytes() + lines.bytes();
    if (heldBytes > heldLimit) {
      flush();
    }
  }

  /** Whether the epoch has changed, or is to change, any table. */
  synchronized boolean hasWrites() {
    return !touched.isEmpty() || !held.isEmpty();
  }

  /**
   * Lets a table be altered. If the transaction is in the way it is rolled back, and the error is
   * returned that makes the engine read the epoch again.
   */
  synchronized Optional<OutfallException> makeWay(StoredTable table) {
    // The server's locks extend to the tables at the other end of a foreign key.
    if (touched.contains(table.name())
        || (touchedKeys
            && requireNonNull(references).involve(MysqlReferences.name(session.sql, table)))) {
      session.sql.execute("ROLLBACK");
      failure =
          new OutfallException(
                  ErrorCode.UNAVAILABLE,
                  "its columns changed in the midst of a large commit, whose rows must be written again")
              .hint("The table has been altered, so the next attempt succeeds.");
      return Optional.of(failure);
    }
    return Optional.empty();
  }

  /** Does all that is held, and checks the foreign keys. */
  synchronized void finish() {
    flush();
    if (references != null) {
      references.check();
    }
  }

  synchronized void begin() {
    if (failure != null) {
      throw failure;
    } else if (!begun) {
      session.sql.execute("START TRANSACTION");
      begun = true;
    }
  }

  /** Ends the transaction with COMMIT or ROLLBACK. */
  synchronized void end(String how) {
    close();
    touched.clear();
    touchedKeys = false;
    if (begun) {
      begun = false;
      session.sql.execute(how);
    }
  }

  /** Releases what is held. */
  @Override
  public synchronized void close() {
    held.forEach(write -> write.release.run());
    held.clear();
    heldBytes = 0;
  }

  private void flush() {
    if (failure != null) {
      throw failure;
    }
    heldBytes = 0;
    while (!held.isEmpty()) {
      begin();
      Write write = held.remove();
      // A deadlock ends the transaction, after which another thread's rows would commit by
      // themselves.
      failure = new OutfallException(ErrorCode.INTERNAL, "an earlier write failed");
      try {
        touched.add(write.target.table().name());
        touchedKeys |= !write.keys.isEmpty();
        session.checkKeys(write.keys.isEmpty());
        write.work.run();
        failure = null;
      } catch (OutfallException e) {
        failure = e;
        throw e.about(write.target.resource().name());
      } finally {
        write.release.run();
      }
    }
  }
}
