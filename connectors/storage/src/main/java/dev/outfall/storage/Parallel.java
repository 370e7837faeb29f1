package dev.outfall.storage;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Does work that mostly waits for a disk or a server, several pieces at a time. */
public final class Parallel {
  static final int THREADS = 8;

  private Parallel() {}

  public static <T> void forEach(Collection<T> pieces, Consumer<T> work) {
    forEach(pieces, THREADS, work);
  }

  /** When this returns or throws the first failure, no piece is running. */
  static <T> void forEach(Collection<T> pieces, int atOnce, Consumer<T> work) {
    if (pieces.size() <= 1) {
      pieces.forEach(work);
      return;
    }
    Queue<T> left = new ConcurrentLinkedQueue<>(pieces);
    AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < Math.min(atOnce, pieces.size()); i++) {
      Thread thread =
          new Thread(
              () -> {
                for (T next = left.poll();
                    next != null && failure.get() == null;
                    next = left.poll()) {
                  work.accept(next);
                }
              },
              "outfall-files-" + i);
      thread.setDaemon(true);
      thread.setUncaughtExceptionHandler((unused, thrown) -> failure.compareAndSet(null, thrown));
      thread.start();
      threads.add(thread);
    }
    for (Thread thread : threads) {
      while (thread.isAlive()) {
        try {
          thread.join();
        } catch (InterruptedException e) {
          failure.compareAndSet(
              null, new OutfallException(ErrorCode.INTERRUPTED, "the run was stopped", e));
          threads.forEach(Thread::interrupt);
        }
      }
    }
    if (failure.get() instanceof RuntimeException thrown) {
      throw thrown;
    } else if (failure.get() instanceof Error thrown) {
      throw thrown;
    }
  }
}
