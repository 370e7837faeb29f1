package dev.outfall.iceberg.state;

import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitStore;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.Progress;
import dev.outfall.storage.Owner;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What the state table holds for one pipeline.
 *
 * @param commits counts its commits, and never starts over
 * @param plan the name of the last one's file while some table may still lack it, else empty
 * @param checkpoint a {@link Progress} as Base64, or empty
 * @param fullReads hashes of its last epochs that had no checkpoint
 */
public record PipelineState(
    long fence, long commits, String plan, String checkpoint, List<String> fullReads)
    implements CommitStore.State {
  static final PipelineState NEW = new PipelineState(0, 0, "", "", List.of());

  private static final int VERSION = 1;
  private static final int MOST_FULL_READS = 64;

  public static PipelineState parse(String text) {
    byte[] bytes;
    try {
      bytes = Base64.getDecoder().decode(text);
    } catch (IllegalArgumentException e) {
      throw VersionedBytes.damaged(e);
    }
    return StoredFields.unpack(
        bytes,
        VERSION,
        in ->
            new PipelineState(
                in.readLong(),
                in.readLong(),
                Stored.readText(in),
                Stored.readText(in),
                Stored.readList(in, Stored::readText)));
  }

  static String textOf(Progress progress) {
    return Base64.getEncoder().encodeToString(progress.toBytes());
  }

  String text() {
    return Base64.getEncoder()
        .encodeToString(
            StoredFields.pack(
                VERSION,
                out -> {
                  out.writeLong(fence);
                  out.writeLong(commits);
                  Stored.writeText(out, plan);
                  Stored.writeText(out, checkpoint);
                  Stored.writeList(out, fullReads, Stored::writeText);
                }));
  }

  public boolean isPending() {
    return !plan.isEmpty();
  }

  @Override
  public Optional<Progress> progress() {
    return stored().map(Progress::fromBytes);
  }

  @Override
  public boolean includes(Commit commit) {
    return commit.checkpoint().isPresent()
        ? progress().filter(last -> last.includes(commit.epoch())).isPresent()
        : fullReads.contains(hash(commit.epoch()));
  }

  /** Whether the last checkpoint is of this epoch's lineage. */
  public boolean continues(Epoch epoch) {
    return progress().filter(last -> last.epoch().sharesLineage(epoch)).isPresent();
  }

  public PipelineState fenced() {
    return new PipelineState(fence + 1, commits, plan, checkpoint, fullReads);
  }

  public PipelineState after(Commit commit, String planName, Instant now) {
    if (commit.checkpoint().isPresent()) {
      return new PipelineState(
          fence,
          commits + 1,
          planName,
          textOf(new Progress(commit.epoch(), commit.checkpoint().get(), now)),
          fullReads);
    }
    return new PipelineState(
        fence,
        commits + 1,
        planName,
        checkpoint,
        Stream.concat(Stream.of(hash(commit.epoch())), fullReads.stream())
            .limit(MOST_FULL_READS)
            .toList());
  }

  /** Returns the state once a plan has been carried out. */
  public PipelineState without(String planName) {
    return plan.equals(planName)
        ? new PipelineState(fence, commits, "", checkpoint, fullReads)
        : this;
  }

  public PipelineState forgetting(Predicate<TableName> tables) {
    return new PipelineState(
        fence,
        commits,
        plan,
        stored()
            .flatMap(bytes -> Progress.without(bytes, tables))
            .map(PipelineState::textOf)
            .orElse(""),
        fullReads);
  }

  private Optional<byte[]> stored() {
    return Optional.of(checkpoint).filter(text -> !text.isEmpty()).map(Base64.getDecoder()::decode);
  }

  private static String hash(Epoch epoch) {
    return Owner.hash(epoch.number() + " " + epoch.lineage());
  }
}
