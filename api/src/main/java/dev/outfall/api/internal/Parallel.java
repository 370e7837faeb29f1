package dev.outfall.api.internal;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Does the same work for several pieces at once. When a call returns, or throws the first error, no
 * piece is running. None begins after an error, and an interrupt of the caller reaches them all.
 */
public final class Parallel<T> {
  /** How many pieces run at once where they mostly wait for a disk or a server. */
  public static final int WAITING = 8;

  private static final Executor FRESH =
      task -> Daemons.named("outfall-work").newThread(task).start();

  private final Queue<T> left;
  private final Consumer<T> work;
  private final Runnable giveUp;
  private final Set<Thread> working = new HashSet<>();
  private int unfinished;
  private @Nullable Throwable first;

  private Parallel(Collection<T> pieces, Consumer<T> work, Runnable giveUp) {
    left = new ArrayDeque<>(pieces);
    this.work = work;
    this.giveUp = giveUp;
  }

  public static <T> void forEach(Collection<T> pieces, Consumer<T> work) {
    forEach(pieces, WAITING, work);
  }

  public static <T> void forEach(Collection<T> pieces, int atOnce, Consumer<T> work) {
    new Parallel<>(pieces, work, () -> {}).run(atOnce, FRESH);
  }

  /**
   * Gives each piece a thread of its own.
   *
   * @param giveUp comes at the first error, to make the pieces that are blocked end soon
   */
  public static <T> void all(Collection<T> pieces, Consumer<T> work, Runnable giveUp) {
    new Parallel<>(pieces, work, giveUp).run(pieces.size(), FRESH);
  }

  /** Gives each piece a thread of a pool, for work that comes too often to start one each time. */
  public static <T> void allOn(Collection<T> pieces, Executor pool, Consumer<T> work) {
    new Parallel<>(pieces, work, () -> {}).run(pieces.size(), pool);
  }

  private void run(int atOnce, Executor threads) {
    int count = Math.min(atOnce, left.size());
    if (count <= 1) {
      left.forEach(work);
      return;
    }
    for (int i = 0; i < count; i++) {
      try {
        expect(1);
        threads.execute(this::serve);
      } catch (RuntimeException | Error e) {
        expect(-1);
        fail(e);
      }
    }
    Throwable failure = await();
    if (failure instanceof RuntimeException thrown) {
      throw thrown;
    } else if (failure instanceof Error thrown) {
      throw thrown;
    } else if (failure != null) {
      throw new OutfallException(ErrorCode.INTERNAL, failure.toString(), failure);
    }
  }

  private void serve() {
    try {
      for (T piece = next(); piece != null; piece = next()) {
        work.accept(piece);
      }
    } catch (Throwable thrown) {
      fail(thrown);
    } finally {
      leave();
    }
  }

  private synchronized @Nullable T next() {
    working.add(Thread.currentThread());
    return first == null ? left.poll() : null;
  }

  private synchronized void leave() {
    working.remove(Thread.currentThread());
    expect(-1);
  }

  private synchronized void expect(int threads) {
    unfinished += threads;
    notifyAll();
  }

  private synchronized void fail(Throwable thrown) {
    if (first == null) {
      first = thrown;
      giveUp.run();
    }
  }

  private synchronized @Nullable Throwable await() {
    while (unfinished > 0) {
      try {
        wait();
      } catch (InterruptedException e) {
        working.forEach(Thread::interrupt);
        fail(OutfallException.stopped(e));
      }
    }
    return first;
  }
}
