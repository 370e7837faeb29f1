package dev.outfall.api.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class ParallelTest {
  private final List<Integer> ended = new CopyOnWriteArrayList<>();
  private final Phaser pairs = new Phaser(2);

  @Test
  void piecesRunSideBySideAndEachOnce() {
    Parallel.forEach(
        List.of(1, 2, 3, 4),
        2,
        piece -> {
          pairs.arriveAndAwaitAdvance();
          ended.add(piece);
        });
    assertThat(ended).containsExactlyInAnyOrder(1, 2, 3, 4);
  }

  @Test
  void theFirstErrorIsThrownOnceTheOthersHaveGivenUp() {
    Semaphore cancelled = new Semaphore(0);
    assertThatThrownBy(
            () ->
                Parallel.all(
                    List.of(1, 2),
                    piece -> {
                      pairs.arriveAndAwaitAdvance();
                      if (piece == 2) {
                        cancelled.acquireUninterruptibly();
                      }
                      ended.add(piece);
                      throw new IllegalStateException("piece " + piece);
                    },
                    cancelled::release))
        .hasMessage("piece 1");
    assertThat(ended).containsExactly(1, 2);
  }

  @Test
  void anInterruptReachesThoseThatRunAndNoOtherBegins() {
    Thread caller = Thread.currentThread();
    assertThatThrownBy(
            () ->
                Parallel.forEach(
                    List.of(1, 2, 3),
                    2,
                    piece -> {
                      pairs.arriveAndAwaitAdvance();
                      if (piece == 1) {
                        caller.interrupt();
                      }
                      while (!Thread.interrupted()) {
                        LockSupport.park();
                      }
                      ended.add(piece);
                    }))
        .hasMessageContaining("the run was stopped");
    assertThat(ended).containsExactlyInAnyOrder(1, 2);
  }
}
