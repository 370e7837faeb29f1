package dev.outfall.sqlite.sink;

import dev.outfall.api.internal.Daemons;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Makes numbered items in order, a group ahead of their use and on another thread, since SQLite's
 * one writer sets the pace. A failure to make one is thrown when its turn comes.
 */
final class WorkAhead<T> implements AutoCloseable {
  private static final Executor THREADS =
      Executors.newCachedThreadPool(Daemons.named("outfall-encode"));
  // Enough to be worth waking a thread.
  private static final int GROUP = 16;

  private final int count;
  private final boolean ahead;
  private final IntFunction<T> maker;
  private final Queue<Supplier<T>> ready = new ArrayDeque<>();
  private @Nullable CompletableFuture<List<Supplier<T>>> coming;
  private int begun;

  /** Unless {@code ahead} is set, it makes each item as it is asked for. */
  WorkAhead(int count, boolean ahead, IntFunction<T> maker) {
    this.count = count;
    this.ahead = ahead && count > GROUP;
    this.maker = maker;
  }

  T next() {
    if (!ahead) {
      return maker.apply(begun++);
    }
    if (ready.isEmpty()) {
      ready.addAll(coming == null ? group(0) : coming.join());
      begun += GROUP;
      int first = begun;
      coming = first < count ? CompletableFuture.supplyAsync(() -> group(first), THREADS) : null;
    }
    return ready.remove().get();
  }

  /** Waits for the other thread, which may be reading a borrowed batch. */
  @Override
  public void close() {
    if (coming != null) {
      coming.handle((items, failure) -> true).join();
    }
  }

  private List<Supplier<T>> group(int first) {
    List<Supplier<T>> items = new ArrayList<>();
    try {
      for (int i = first; i < Math.min(count, first + GROUP); i++) {
        T item = maker.apply(i);
        items.add(() -> item);
      }
    } catch (RuntimeException | Error e) {
      items.add(
          () -> {
            throw e;
          });
    }
    return items;
  }
}
