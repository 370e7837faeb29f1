package dev.outfall.engine.cluster;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.source.Selection;
import dev.outfall.engine.batch.DeletedVersions;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.error.FailureSignal;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.write.FanOut;
import dev.outfall.engine.write.SinkSession;
import dev.outfall.engine.write.SinkSlot;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Commits a cluster's epochs to one sink, with a fresh instance after each fault that may pass. The
 * checkpoint holds the last epoch of each recent lineage, so a job that comes back after another
 * has used its name still commits nothing twice.
 */
final class SinkCommitter {
  static final StateKey<Map<String, Long>> LINEAGES =
      new StateKey<>(
          TableName.of("_outfall_lineages"),
          SinkCommitter::decode,
          lineages ->
              lineages.entrySet().stream()
                  .map(each -> each.getValue() + " " + each.getKey())
                  .toList());
  private static final int MOST_LINEAGES = 64;

  private final WriteSpec output;
  private final ColumnMasks masks;
  private final BufferAllocator allocator;
  private final RunState state;
  // The oldest first.
  private Map<String, Long> lastEpochs = Map.of();
  private String lastLineage = "";
  private List<String> lastDeleted = List.of();
  private List<ColumnMasks.Written> lastMasks = List.of();
  private @Nullable SinkSession session;
  // The lost answer of an earlier try, which outranks a later outage.
  private @Nullable OutfallException doubt;
  private int attempts;

  SinkCommitter(
      WriteSpec output, ColumnMasks masks, BufferAllocator allocator, Consumer<String> warnings) {
    this.masks = masks;
    this.output = output;
    this.allocator = allocator;
    state = new RunState(output, warnings);
  }

  void resume(Epoch last) {
    long stored =
        retrying(
            () -> {
              open(last);
              masks.refuseMisfit(last.lineage(), lastMasks);
              return lastEpochs.getOrDefault(last.lineage(), Long.MIN_VALUE);
            });
    if (stored > last.number()) {
      String reason =
          "the job's state ends at commit %d, but %s has made commit %d there"
              .formatted(last.number(), output.id().name(), stored);
      String hint =
          "Restore its latest checkpoint. To write the later rows again, give it another name.";
      throw output.errors().writing(Errors.conflict(reason).hint(hint));
    }
  }

  boolean commit(Epoch of, List<VersionedBytes> prepared, List<String> deleted) {
    Epoch epoch = new Epoch(output.id().name(), of.lineage(), of.number());
    return retrying(() -> commitOnce(epoch, prepared, deleted));
  }

  void abort(Epoch of) {
    state.cleanUp(
        "clean up " + output.errors().sink(),
        () -> open(new Epoch(output.id().name(), of.lineage(), of.number())).sink.abort());
  }

  void close() {
    if (session != null) {
      session.close(false);
      session = null;
    }
  }

  private boolean commitOnce(Epoch epoch, List<VersionedBytes> prepared, List<String> deleted) {
    SinkSession opened = open(epoch);
    long last = lastEpochs.getOrDefault(epoch.lineage(), Long.MIN_VALUE);
    if (last >= epoch.number() && !lastLineage.equals(epoch.lineage())) {
      return false;
    }
    Map<String, Long> next = new LinkedHashMap<>(lastEpochs);
    next.remove(epoch.lineage());
    next.put(epoch.lineage(), Math.max(last, epoch.number()));
    // One batch of Spark may come again with all of its writes, however many they are.
    long ofThisBatch = next.values().stream().filter(number -> number == epoch.number()).count();
    while (next.size() > MOST_LINEAGES + ofThisBatch) {
      next.remove(next.keySet().iterator().next());
    }
    DeletedVersions versions = new DeletedVersions();
    versions.begin("", state::warn);
    versions.add(lastDeleted);
    versions.add(deleted);
    Checkpoint checkpoint =
        StateKey.DELETED.set(LINEAGES.set(Checkpoint.START, next), versions.words());
    checkpoint =
        ColumnMasks.STORED.set(checkpoint, masks.after(lastMasks, epoch.lineage(), next.keySet()));
    Optional<Checkpoint> stored = output.mode().toStore(checkpoint);
    boolean first;
    try {
      first = opened.commit(new Commit(epoch, prepared, stored));
    } catch (OutfallException e) {
      String hint =
          "A restored streaming job finds out. After a batch job, look before you append again.";
      throw opened.isInDoubt() ? SinkSession.unknownOutcome(e, hint) : e;
    }
    // An epoch that comes again has stored nothing, and its deletes may be outdated by now.
    if (last < epoch.number()) {
      remember(epoch, checkpoint);
    }
    return first;
  }

  private SinkSession open(Epoch epoch) {
    if (session == null) {
      SinkSlot slot = new SinkSlot(SinkContext.Role.COMMITTER, 0, attempts++, 1, 1);
      session = new FanOut(output, state, new FailureSignal(), allocator, slot).first();
      if (!output.mode().checkpointed()) {
        session.context.begin(epoch);
      }
      session.open().ifPresent(stored -> remember(stored.epoch(), stored.checkpoint()));
    }
    return session;
  }

  private void remember(Epoch epoch, Checkpoint checkpoint) {
    if (checkpoint.positions().keySet().stream().anyMatch(Selection::isData)) {
      throw Errors.conflict(
              "the name "
                  + output.id().name()
                  + " belongs to a pipeline that reads a source of its own")
          .hint("Give this job another name.");
    }
    lastLineage = epoch.lineage();
    lastEpochs = LINEAGES.in(checkpoint);
    lastDeleted = StateKey.DELETED.in(checkpoint);
    lastMasks = ColumnMasks.STORED.in(checkpoint);
  }

  private static Map<String, Long> decode(List<String> words) {
    Map<String, Long> lineages = new LinkedHashMap<>();
    for (String word : words) {
      int space = word.indexOf(' ');
      lineages.put(word.substring(space + 1), Long.valueOf(word.substring(0, space)));
    }
    return lineages;
  }

  private <V> V retrying(Supplier<V> work) {
    doubt = null;
    try {
      return output
          .backoff()
          .retry(
              () -> Errors.explained(work, this::closeAfter),
              error -> error.retryable() || error.code() == ErrorCode.OUTCOME_UNKNOWN,
              this::pause);
    } catch (OutfallException e) {
      throw doubt != null && e.retryable() ? doubt : e;
    }
  }

  private OutfallException closeAfter(Throwable thrown) {
    close();
    OutfallException error = output.errors().writing(thrown);
    doubt = error.code() == ErrorCode.OUTCOME_UNKNOWN ? error : doubt;
    return error;
  }

  private boolean pause(OutfallException error, Duration time) {
    try {
      TimeUnit.NANOSECONDS.sleep(time.toNanos());
      state.warnOfRetry(error);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
