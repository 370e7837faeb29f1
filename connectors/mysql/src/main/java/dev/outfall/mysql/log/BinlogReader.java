package dev.outfall.mysql.log;

import dev.outfall.api.Operation;
import dev.outfall.api.OutfallException;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.mysql.catalog.Tokens;
import dev.outfall.mysql.client.Packet;
import java.time.Duration;
import java.time.Instant;

/** The loop over the log's events: where transactions end, and so where epochs may. */
final class BinlogReader {
  private static final int BEFORE_FLAGS = 12;
  private static final int STANDALONE = 1;
  private static final int PREPARED_XA = 64;

  private final BinlogFeed.Attachment attached;
  private final CapturedTables tables;
  private final BinlogStatements statements;
  private final BinlogProgress progress;
  private final long heartbeatNanos;
  private final ChangeLog log;
  private State state = State.BETWEEN;
  private long advanced;
  private long advancedAt = System.nanoTime();

  private enum State {
    BETWEEN,
    /** The next statement is all of the transaction, unless it is BEGIN. */
    BEGUN,
    OPEN,
    /** Its rows are in the log before it is known whether it commits. */
    XA
  }

  BinlogReader(
      BinlogFeed.Attachment attached,
      CapturedTables tables,
      BinlogProgress progress,
      Duration heartbeat,
      ChangeLog log) {
    this.attached = attached;
    this.tables = tables;
    this.progress = progress;
    this.log = log;
    heartbeatNanos = heartbeat.toNanos();
    statements = new BinlogStatements(attached, tables);
    advanced = progress.place();
  }

  /**
   * Reads until the run stops or has caught up, or a new table needs a snapshot.
   *
   * @param barrier no epoch may end before this, the point of the latest snapshot
   * @param holdsSnapshot whether the open epoch holds one
   */
  void read(BinlogStream stream, BinlogPoint barrier, boolean holdsSnapshot) {
    boolean following = attached.capture().following();
    boolean passed = false;
    for (boolean owed = holdsSnapshot; ; ) {
      accept(stream.next());
      if (state != State.BETWEEN || !progress.isResumable()) {
        continue;
      }
      boolean done = log.stopping();
      passed = passed || progress.includes(barrier);
      if (passed) {
        done |= following ? tables.foundNew() : progress.includes(attached.now());
        // Without changes too, now and then, so that a purge does not overtake the checkpoint.
        boolean beats = System.nanoTime() - advancedAt >= heartbeatNanos;
        boolean idles = beats && progress.place() > advanced;
        if (done || idles || owed || log.due()) {
          log.advance(tables.checkpoint(progress.point()));
          advanced = progress.place();
          advancedAt = System.nanoTime();
          owed = false;
        } else if (beats) {
          log.idle();
          advancedAt = System.nanoTime();
        }
      }
      if (done) {
        return;
      }
    }
  }

  private void accept(BinlogEvent event) {
    Packet body = event.body();
    switch (event.type()) {
      case BinlogEvent.GTID, BinlogEvent.NO_GTID, BinlogEvent.TAGGED_GTID ->
          begin(event, State.BEGUN);
      case BinlogEvent.MARIADB_GTID -> {
        int flags = body.bytes[body.at + BEFORE_FLAGS];
        begin(
            event,
            (flags & STANDALONE) != 0
                ? State.BEGUN
                : (flags & PREPARED_XA) != 0 ? State.XA : State.OPEN);
      }
      case BinlogEvent.QUERY -> statement(LoggedStatement.read(body, attached.forms().charsets));
      case BinlogEvent.TABLE_MAP -> {
        if (tables.map(body) && state == State.XA) {
          throw undecodable("an XA transaction, which it may yet roll back");
        }
      }
      case BinlogEvent.INSERT, BinlogEvent.INSERT_V1 -> tables.change(Operation.INSERT, event);
      case BinlogEvent.UPDATE, BinlogEvent.UPDATE_V1 -> tables.change(Operation.UPDATE, event);
      case BinlogEvent.DELETE, BinlogEvent.DELETE_V1 -> tables.change(Operation.DELETE, event);
      case BinlogEvent.COMMIT, BinlogEvent.XA_PREPARE -> state = State.BETWEEN;
      case BinlogEvent.HEARTBEAT -> {
        if (progress.includes(attached.now())) {
          progress.knownAt(Instant.now());
        }
      }
      case BinlogEvent.ROTATE, BinlogEvent.FORMAT -> {}
      default -> {
        if (!event.changesNothing() && (state == State.BETWEEN || tables.anyLacksTransaction())) {
          throw undecodable(event.name());
        } else if (event.holdsTransaction()) {
          state = State.BETWEEN;
        }
      }
    }
    progress.pass(event);
  }

  private void begin(BinlogEvent event, State next) {
    if (state != State.BETWEEN) {
      throw undecodable("a transaction without an end");
    }
    progress.begin(event);
    tables.begin();
    state = next;
  }

  private void statement(LoggedStatement statement) {
    Tokens sql = statement.sql();
    if (sql.take("BEGIN")) {
      state = State.OPEN;
    } else if (sql.take("XA", "START")) {
      state = State.XA;
    } else if (sql.take("ROLLBACK")) {
      // The server logs what it then undoes only beside changes that it cannot undo.
      tables.rolledBack();
      state = sql.take("TO") ? state : State.BETWEEN;
    } else if (sql.take("COMMIT")) {
      state = State.BETWEEN;
    } else {
      if (!statements.accept(statement)) {
        throw undecodable("a change as a statement (binlog_format must be ROW in every session)");
      }
      state = state == State.BEGUN ? State.BETWEEN : state;
    }
  }

  private OutfallException undecodable(String what) {
    return Logs.broken("after " + progress + ", the log holds " + what);
  }
}
