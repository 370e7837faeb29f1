package dev.outfall.postgres;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Does the same work for each of a few items, each on a thread of its own. */
final class Concurrently {
  private Concurrently() {}

  /** Returns when all have ended. The first error makes the others give up, and is thrown. */
  static <T> void run(List<T> items, Consumer<T> work, Runnable giveUp) {
    AtomicReference<@Nullable Throwable> first = new AtomicReference<>();
    List<CompletableFuture<?>> running = new ArrayList<>();
    for (T item : items) {
      Runnable task =
          () -> {
            try {
              work.accept(item);
            } catch (RuntimeException | Error e) {
              first.compareAndSet(null, e);
              giveUp.run();
            }
          };
      running.add(CompletableFuture.runAsync(task, job -> new Thread(job, "outfall-key").start()));
    }
    running.forEach(CompletableFuture::join);
    if (first.get() instanceof RuntimeException e) {
      throw e;
    } else if (first.get() instanceof Error e) {
      throw e;
    }
  }
}
