package dev.outfall.engine.audit;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.source.Bound;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.verify.Comparer;
import dev.outfall.engine.verify.Findings;
import dev.outfall.engine.verify.Inspection;
import dev.outfall.engine.verify.LivePipeline;
import dev.outfall.engine.verify.Mender;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleConsumer;

/** One pass of the audit over one table in one destination. */
record TableAudit(Comparer comparer, TableName table, Follower follower, AuditLog log)
    implements LivePipeline {
  // After so many looks in which a wrong row never held still, its table is copied afresh.
  private static final int MOST_TRIES = 3;

  /** Takes what pauses after a range, given the share of the table that is done. */
  void run(DoubleConsumer pause) {
    if (new Positions(committed()).tables().isEmpty()) {
      return;
    }
    Optional<String> place = log.of(destination(), table).place();
    List<List<Bound>> ranges = comparer.cut(table, committed(), place, job().input().chunkRows());
    for (int i = 0; i < ranges.size(); i++) {
      List<Bound> range = ranges.get(i);
      Optional<Findings> found = look(range, Optional.empty());
      // A share of the whole table may be deleted, so this range's alone cannot refuse that.
      if (!range.isEmpty()
          && found
              .filter(own -> !job().input().mending().mayDelete(own.extra, own.storedRows))
              .isPresent()) {
        range = List.of();
        found = look(range, Optional.empty());
      }
      if (found.isEmpty() || !mend(range, found.get())) {
        return;
      }
      Optional<String> next = Comparer.placeOf(range);
      if (next.isEmpty()) {
        log.prove(destination(), table);
        return;
      }
      log.update(destination(), table, own -> own.at(next));
      follower.save();
      pause.accept((i + 1.0) / ranges.size());
    }
  }

  /** Of this table alone, since a checkpoint may have thousands. */
  @Override
  public Checkpoint committed() {
    return Positions.only(follower.committed(destination()), table);
  }

  @Override
  public Optional<BooleanSupplier> mark(Positions positions) {
    return positions.tables().isEmpty()
        ? Optional.empty()
        : Optional.of(follower.mark(table, positions));
  }

  /** Says whether the range is equal now. If not, the table's pass has ended. */
  private boolean mend(List<Bound> range, Findings first) {
    Findings found = first;
    for (int tries = 0; found.differences() > 0; tries++) {
      if (found.softDeleted && found.extra > 0) {
        throw Comparer.softDeleted(table);
      }
      job().input().mending().requireDeletable(table, found.extra, found.storedRows);
      if (Mender.needsFreshCopy(found, job(), table) || (tries == MOST_TRIES && found.complete)) {
        return copyAfresh(found);
      }
      Mender mender = follower.mend(comparer, table, found);
      Findings now = look(range, Optional.of(found).filter(own -> own.complete)).orElse(null);
      if (now == null) {
        return false;
      }
      Set<Long> written = mender.written.getOrDefault(table, Set.of());
      long mended = found.goneBy(now, written).differences();
      log.update(destination(), table, own -> own.plus(mended));
      if (mended > 0) {
        comparer
            .warnings()
            .accept("The audit has mended rows of " + table + ". See outfall status.");
      }
      if (now.differences() <= mender.badRows(table)) {
        return true;
      } else if (!mender.written.containsKey(table)) {
        throw Errors.conflict("its columns differ from those that the pipeline has written so far");
      } else if (found.complete ? !now.differsBeside(written) && tries > 0 : mended == 0) {
        throw unmended(now);
      }
      found = now;
    }
    return true;
  }

  private boolean copyAfresh(Findings found) {
    if (found.archive
        || (found.routed && !job().mode().seesEveryChange())
        || (!found.keyed && found.ownColumn.isPresent())) {
      throw unmended(found);
    } else if (!log.mayCopy(destination(), table, found.differences())) {
      // The last fresh copy has left the same, as it does with rows that have dead letters.
      if (job().output().badRows().tolerated() && found.missing == found.differences()) {
        return true;
      }
      throw unmended(found);
    }
    log.update(
        destination(),
        table,
        own -> own.plus(found.differences()).ended(Instant.now(), false, Optional.empty()));
    follower.copyAfresh(table, "the audit has found rows that differ");
    return false;
  }

  private static OutfallException unmended(Findings found) {
    return Errors.conflict(
            String.format(Locale.ROOT, "%,d of its rows still differ", found.differences()))
        .hint("See them with outfall verify.");
  }

  /** Returns nothing if the table is gone, or waits to be copied afresh. */
  private Optional<Findings> look(List<Bound> range, Optional<Findings> earlier) {
    Inspection inspection = new Inspection(comparer, this).within(range).locating();
    earlier.ifPresent(found -> inspection.knowing(table, found));
    inspection.run();
    return Optional.ofNullable(inspection.found.get(table))
        .filter(found -> inspection.settled && !new Positions(committed()).tables().isEmpty());
  }

  private Job job() {
    return comparer.job();
  }

  private Destination destination() {
    return job().output().destination();
  }
}
