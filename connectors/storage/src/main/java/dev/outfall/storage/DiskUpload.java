package dev.outfall.storage;

import dev.outfall.api.internal.Daemons;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Writes a staged file on disk. A large one is synced as it grows, so its end waits for little. */
final class DiskUpload extends Upload {
  static final int SYNC_BYTES = 16 << 20;

  private final FileChannel channel;
  private final Path folder;
  private final String shown;
  private CompletableFuture<?> syncing = CompletableFuture.completedFuture(null);
  private long unsynced;

  DiskUpload(FileChannel channel, Path folder, String shown) {
    this.channel = channel;
    this.folder = folder;
    this.shown = shown;
  }

  static void writeFully(FileChannel channel, byte[] bytes, int offset, int length)
      throws IOException {
    for (int at = offset, end = offset + length; at < end; ) {
      at +=
          channel.write(ByteBuffer.wrap(bytes, at, Math.min(end - at, DiskRange.LARGEST_TRANSFER)));
    }
  }

  @Override
  public void write(byte[] bytes, int offset, int length) {
    try {
      writeFully(channel, bytes, offset, length);
    } catch (IOException e) {
      throw DiskErrors.explain(e, shown);
    }
    unsynced += length;
    if (unsynced >= SYNC_BYTES && syncing.isDone()) {
      awaitSync();
      unsynced = 0;
      syncing =
          CompletableFuture.runAsync(
              this::sync, work -> Daemons.named("outfall-sync").newThread(work).start());
    }
  }

  @Override
  public void finish() {
    try (channel) {
      awaitSync();
      sync();
      DiskStorage.sync(folder);
    } catch (IOException e) {
      throw DiskErrors.explain(e, shown);
    }
  }

  @Override
  public void close() {
    try {
      channel.close();
    } catch (IOException e) {
      // An upload that was not finished is never published.
    }
  }

  private void sync() {
    try {
      channel.force(true);
    } catch (IOException e) {
      throw DiskErrors.explain(e, shown);
    }
  }

  /** The system reports a lost write to one sync only, so none may go unheard. */
  private void awaitSync() {
    try {
      syncing.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException fault ? fault : e;
    }
  }
}
