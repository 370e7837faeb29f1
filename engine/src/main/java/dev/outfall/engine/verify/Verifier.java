package dev.outfall.engine.verify;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.Source;
import dev.outfall.engine.Verification;
import dev.outfall.engine.batch.BatchLimits;
import dev.outfall.engine.checkpoint.CheckpointStore;
import dev.outfall.engine.checkpoint.Positions;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.Tuning;
import dev.outfall.engine.plan.PolicyPlanner;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.transform.TableScan;
import dev.outfall.engine.write.SinkSession;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Compares a pipeline's destinations with its source. It reads them as sources, so nothing that
 * wrote them has a say.
 */
public final class Verifier implements Supplier<Verification> {
  private static final int LOOKS = 3;
  private static final Duration PAUSE = Duration.ofMillis(200);

  private final Job job;
  private final List<Destination> readable;
  private final @Nullable BufferAllocator parent;
  private final RunState state;
  // New each time, so that no two rows can be made to hash alike.
  private final long seed = ThreadLocalRandom.current().nextLong();
  private final Set<String> notCompared = new LinkedHashSet<>();

  /** Refuses at once what cannot be compared. */
  public Verifier(Job job, Consumer<String> warnings, @Nullable BufferAllocator parent) {
    this.job = job;
    this.parent = parent;
    state = new RunState(job.output(), warnings);
    readable =
        job.destinations().stream()
            .filter(destination -> ComparisonSources.readerOf(destination).isPresent())
            .toList();
    refuseIf(
        readable.isEmpty(), "it cannot be read back", "Verify a database, a file or a folder.");
    refuseIf(
        !job.input().sources().renewable || !job.input().sources().first.repeatable(),
        job.errors().source() + " cannot be read again",
        "Save it to a file first.");
    refuseIf(
        job.rules().keepsHistory(),
        "it holds a history of changes, not the source's rows",
        "Verify a pipeline with --write merge.");
    refuseIf(
        job.rules().all().anyMatch(options -> options.isSetTo(WriteMode.DELETE)),
        "under --write delete it does not hold the source's rows",
        "Leave that flag out.");
    PolicyPlanner.check(job.rules(), job.output());
  }

  @Override
  public Verification get() {
    long start = System.nanoTime();
    List<Verification.Table> tables = new ArrayList<>();
    try (BufferAllocator allocator = SinkSession.allocator(parent)) {
      BatchLimits limits = new BatchLimits(4_096, Tuning.BYTE_CEILING, Duration.ofDays(1));
      int threads = job.output().tuning().parallelism();
      TableScan scan =
          new TableScan(allocator, limits, threads, job.output().badRows().tolerated());
      for (Destination destination : job.destinations()) {
        if (readable.contains(destination)) {
          tables.addAll(verify(destination, scan));
        } else {
          state.warn(destination.shown() + " cannot be read back, and is not verified.");
          notCompared.add(destination.shown() + ", which cannot be read back");
        }
      }
    }
    Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
    return new Verification(tables, state.report().warnings(), elapsed, List.copyOf(notCompared));
  }

  /**
   * Under change capture, a difference is real if it outlasts the checkpoint's passing the moment
   * of the look, while the source's value stays as it was.
   */
  private List<Verification.Table> verify(Destination own, TableScan scan) {
    Map<TableName, TableComparison.Findings> found = new LinkedHashMap<>();
    for (int look = 0; ; look++) {
      try (ComparisonSources sources = new ComparisonSources(job.only(own), scan, state::warn);
          Source log = job.input().sources().next()) {
        Optional<Progress> progress = job.mode().resumesFrom(() -> progress(own));
        Positions positions = Positions.of(progress);
        Optional<ChangeFeed> feed = job.mode().feed(job.input(), log);
        BiPredicate<TableName, String> brought =
            (table, column) -> feed.isEmpty() || positions.mayHave(table, column);
        sources.open(positions, brought, StateKey.HELD_BACK.in(progress).keySet(), seed);
        Optional<Long> head =
            feed.filter(unused -> !positions.tables().isEmpty())
                .map(changes -> job.errors().read(() -> changes.head(positions.ofSource())));
        sources.comparisons.forEach(
            (name, comparison) -> {
              TableComparison.Findings each =
                  found.computeIfAbsent(name, unused -> comparison.compare());
              if (head.isPresent() && !each.keys.isEmpty()) {
                comparison.follow(each);
              }
            });
        if (look == LOOKS) {
          found.forEach(
              (name, each) ->
                  leaveOut(each.dropStillChanging(), name, "kept changing at the source"));
        }
        boolean differs = found.values().stream().anyMatch(each -> !each.keys.isEmpty());
        if (!differs
            || head.isEmpty()
            || look == LOOKS
            || !catchesUp(own, feed.orElseThrow(), head.get(), found.values())) {
          return report(own, sources, found, positions);
        }
      }
    }
  }

  private List<Verification.Table> report(
      Destination own,
      ComparisonSources sources,
      Map<TableName, TableComparison.Findings> found,
      Positions positions) {
    List<Verification.Table> tables = new ArrayList<>();
    notCompared.addAll(sources.leftOut);
    sources.comparisons.forEach(
        (name, comparison) -> {
          TableComparison.Findings each = requireNonNull(found.get(name));
          leaveOut(each.unreadable, name, "the source could not read");
          // The next run may hold back a table that it has not met, for what that would show.
          boolean withheld =
              job.errors().conceals()
                  && !positions.tables().isEmpty()
                  && positions.find(name).isEmpty();
          tables.add(
              new Verification.Table(
                  name,
                  own.shown(),
                  each.rows,
                  each.missing,
                  each.extra,
                  each.changed,
                  each.lagging,
                  withheld ? List.of() : comparison.describe(each)));
        });
    return tables;
  }

  private void leaveOut(long rows, TableName table, String why) {
    if (rows > 0) {
      notCompared.add(
          String.format(
              Locale.ROOT, "%,d row%s of %s that %s", rows, rows == 1 ? "" : "s", table, why));
    }
  }

  /**
   * Waits until a live pipeline has committed all that lay before a place, and says whether it did.
   */
  private boolean catchesUp(
      Destination own, ChangeFeed feed, long head, Collection<TableComparison.Findings> found) {
    long deadline = System.nanoTime() + job.output().failures().retryFor().toNanos();
    while (true) {
      Positions positions = Positions.of(progress(own));
      ChangeFeed.Lag lag = job.errors().read(() -> feed.lag(positions.ofSource()));
      boolean passed = positions.place(feed) >= head;
      if (!lag.live()) {
        return passed || doubt("The pipeline is not running, and is behind the source's log");
      } else if (found.stream().anyMatch(each -> !each.complete)) {
        return doubt("Too many rows differ to follow each");
      } else if (passed || System.nanoTime() - deadline > 0) {
        return passed || doubt("The pipeline has not caught up within --retry-for");
      }
      state.warn(
          "Some rows differ. Waiting for the pipeline to catch up, to tell lag from a real difference.");
      state.pause(PAUSE);
    }
  }

  private boolean doubt(String why) {
    state.warn(why + ", so some differences may be lag.");
    return false;
  }

  private Optional<Progress> progress(Destination own) {
    return new CheckpointStore(job.output().id(), own).peek();
  }

  private void refuseIf(boolean refused, String reason, String hint) {
    if (refused) {
      throw Errors.usage(reason).during("verify " + job.errors().sink()).hint(hint);
    }
  }
}
