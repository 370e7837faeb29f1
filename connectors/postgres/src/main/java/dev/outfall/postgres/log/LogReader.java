package dev.outfall.postgres.log;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ChangeLog;
import dev.outfall.jdbc.log.Transaction;
import dev.outfall.postgres.catalog.PgTypes;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** The loop over a slot's messages: where transactions end, and so where epochs may. */
final class LogReader {
  private final Map<Long, CapturedTable> tables;
  private final CatalogWatch watch;
  private final ChangeLog log;
  private final boolean following;
  private final Transaction transaction = new Transaction();
  private final ChangeMessages changes;
  private final LogPoint start;
  // No epoch may end before this, the point of the latest snapshot.
  private final long barrier;
  private long lsn;
  private long micros;
  private long advanced;
  private boolean inTransaction;
  private boolean done; // Whether the open epoch holds one.
  private boolean holdsSnapshot;

  LogReader(
      Map<Long, CapturedTable> tables,
      LogPoint start,
      long barrier,
      boolean holdsSnapshot,
      Attachment attached,
      CatalogWatch watch,
      ChangeLog log) {
    this.holdsSnapshot = holdsSnapshot;
    this.tables = tables;
    this.start = start;
    this.barrier = barrier;
    following = attached.capture().following();
    this.watch = watch;
    this.log = log;
    changes = new ChangeMessages(tables, attached, log, transaction);
    lsn = start.lsn();
    advanced = lsn;
    micros = ChronoUnit.MICROS.between(Instant.EPOCH, start.time());
  }

  void read(Supplier<WalStream> opener) {
    // A first snapshot commits before anything else can fail.
    if (lsn >= barrier && holdsSnapshot) {
      advance();
    }
    watch.look();
    WalStream stream = opener.get();
    while (!done) {
      ByteBuffer in = ByteBuffer.wrap(stream.next());
      if (in.get() != WalStream.KEEPALIVE) {
        accept(in.position(WalStream.PAYLOAD));
      } else if (!inTransaction) {
        reach(in.getLong());
      }
    }
  }

  private void accept(ByteBuffer in) {
    byte kind = in.get();
    if (kind == 'B') {
      long commit = in.getLong();
      // All that commits before this one has been read.
      reach(commit);
      transaction.begin(commit, in.getLong() + PgTypes.EPOCH_MICROS);
      inTransaction = true;
    } else if (kind == 'C') {
      inTransaction = false;
      micros = Math.max(micros, transaction.committedAt());
      reach(in.getLong(in.position() + 1 + Long.BYTES));
    } else {
      changes.accept(kind, in);
    }
  }

  /** Comes between transactions. */
  private void reach(long point) {
    lsn = Math.max(lsn, point);
    boolean stopping = log.stopping();
    if (lsn < barrier) {
      done = stopping;
      return;
    }
    Optional<Instant> caughtUp = watch.pass(lsn);
    if (caughtUp.isPresent()) {
      micros = Math.max(micros, ChronoUnit.MICROS.between(Instant.EPOCH, caughtUp.get()));
    }
    done = stopping || (caughtUp.isPresent() && !following) || watch.foundNewTable();
    // Without changes too, now and then, so that the slot moves on.
    boolean idles = caughtUp.isPresent() && lsn > advanced;
    if (done || idles || holdsSnapshot || log.due()) {
      advance();
    } else if (caughtUp.isPresent()) {
      log.idle();
    }
    if (following && !done) {
      watch.lookIfDue();
    }
  }

  private void advance() {
    LogPoint point = start.at(lsn, Instant.EPOCH.plus(micros, ChronoUnit.MICROS));
    Map<TableName, VersionedBytes> positions = new HashMap<>();
    tables.values().forEach(table -> positions.put(table.name, table.at(point).toBytes()));
    log.advance(new Checkpoint(positions));
    advanced = lsn;
    holdsSnapshot = false;
  }
}
