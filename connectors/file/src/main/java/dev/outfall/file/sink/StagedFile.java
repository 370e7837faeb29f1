package dev.outfall.file.sink;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.storage.Owner;
import dev.outfall.storage.Staged;
import dev.outfall.storage.Storage;
import dev.outfall.storage.Upload;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One file that is written beside its path, and shows whole at the commit. */
final class StagedFile {
  private static final String STAGED = ".outfall-";

  private final Storage storage;
  private final String path;
  private final String stagingPrefix;
  private Staged staged;
  private @Nullable Upload upload;
  // The stamp that the path must still have for the commit to lose no rows; null if any will do.
  private @Nullable String expected;
  private boolean inDoubt;
  private boolean committed;

  StagedFile(Storage storage, String path) {
    this.storage = storage;
    this.path = path;
    stagingPrefix = path.substring(0, path.lastIndexOf('/') + 1) + STAGED;
    staged = new Staged(stagingPrefix, path);
  }

  void open(SinkContext context) {
    if (context.checkpointed() || context.role() != SinkContext.Role.BOTH) {
      throw new OutfallException(ErrorCode.USAGE, "one file takes one full read, from one writer")
          .hint("Write to a folder, such as out/, which holds a checkpoint too.");
    }
    Owner owner = Owner.of(context, 0);
    staged = new Staged(stagingPrefix + owner.newName(), path);
    try {
      Instant now = context.clock().instant();
      storage
          .list(stagingPrefix)
          .filter(old -> owner.outlives(old, now))
          .forEach(old -> storage.discard(old.path()));
    } catch (OutfallException e) {
      // They may be another user's. If the place itself is at fault, the next step says so.
      if (e.code() != ErrorCode.ACCESS_DENIED && e.code() != ErrorCode.IO) {
        throw e;
      }
    }
  }

  static OutfallException notEmpty(boolean appendable) {
    return new OutfallException(ErrorCode.CONFLICT, "the file already exists and is not empty")
        .hint(
            appendable
                ? "Say what should happen to its rows: --write append or --write replace."
                : "To overwrite it, add --write replace.");
  }

  /** Makes the commit fail if anything else writes the file from now on. */
  void expectUnchanged() {
    expected = stamp();
  }

  boolean isBegun() {
    return upload != null;
  }

  Upload begin() {
    upload = storage.stage(staged);
    return upload;
  }

  CommitOutcome commit() {
    if (committed) {
      return CommitOutcome.ALREADY_COMMITTED;
    }
    try {
      if (upload != null) {
        publish();
      }
      committed = true;
      return CommitOutcome.COMMITTED;
    } catch (OutfallException e) {
      boolean certain = !inDoubt || (!e.retryable() && storage.isStaged(staged));
      return certain ? new CommitOutcome.Failed(e) : new CommitOutcome.Unknown(e);
    }
  }

  void abort() {
    if (upload != null) {
      upload.close();
      storage.discard(staged.staging());
    }
  }

  void close() {
    if (upload != null) {
      upload.close();
    }
    storage.close();
  }

  private void publish() {
    boolean again = inDoubt;
    // For a store that ignores conditions.
    if (!again) {
      requireUnchanged();
    }
    inDoubt = true;
    if (!(expected == null
        ? storage.publish(staged)
        : storage.publishOver(staged, Optional.of(expected).filter(stamp -> !stamp.isEmpty())))) {
      inDoubt = again;
      requireUnchanged();
      throw new OutfallException(ErrorCode.INTEGRITY, "the staged file was removed during the run")
          .hint("Run again, and leave files whose names begin with " + STAGED + " alone.");
    }
  }

  private void requireUnchanged() {
    if (expected != null && !expected.equals(stamp())) {
      throw new OutfallException(ErrorCode.CONFLICT, "something else wrote the file during the run")
          .hint("It was left as it is. Run again, or write to a folder, which takes many writers.");
    }
  }

  private String stamp() {
    return storage.find(path).map(found -> found.stamp()).orElse("");
  }
}
