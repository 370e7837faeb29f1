package dev.outfall.api.sink;

import dev.outfall.api.Batch;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import org.apache.arrow.memory.BufferAllocator;

/** What the runner gives a sink. Any thread may use it. */
public interface SinkContext {
  /** Writers apply and prepare; one committer commits. On one machine an instance is both. */
  enum Role {
    WRITER,
    COMMITTER,
    BOTH
  }

  /** Returns the pipeline's identity, under which checkpoints and fences are kept. */
  String pipeline();

  Role role();

  /** Returns the source's address without its secrets, for a format that names it. */
  default String source() {
    return "";
  }

  /**
   * Whether the run's commits carry checkpoints. A full read's does not: it takes no fence, and is
   * one epoch.
   */
  boolean checkpointed();

  /**
   * Whether the user chose the resources' names, as with {@code --into}. They then outrank a name
   * in the address.
   */
  default boolean namesDestinations() {
    return false;
  }

  /**
   * Returns, for the role {@link Role#WRITER}, the earliest epoch in which what is applied now can
   * commit. It is the one that {@code prepare} will be given, and it lets a committer find what
   * lost attempts staged: once an epoch has committed, whatever else was staged for it or for an
   * earlier one of its lineage will never commit. {@link Leftovers} has the rules.
   *
   * <p>The {@link Role#COMMITTER} of a batch job that has failed for good is opened with the job's
   * epoch here, and then aborted: it drops what that lineage staged, unless it committed. For a
   * checkpointed committer this is empty, and {@code abort} drops nothing.
   */
  default Optional<Epoch> epoch() {
    return Optional.empty();
  }

  /** Returns this writer's number among its job's writers, from 0. */
  int index();

  /** Returns how many writers the job has, which share any quota of the destination. */
  default int writers() {
    return 1;
  }

  /**
   * Whether this writer gets its rows in the order in which they happened. After Spark's shuffle
   * they are only sorted by key.
   */
  default boolean rowsAreOrdered() {
    return true;
  }

  /** Returns how often this writer has been started before. */
  int attempt();

  /** Returns the most threads that call {@code apply} at once. */
  int parallelism();

  BufferAllocator allocator();

  Clock clock();

  /** Runs a task later, unless the run has ended. If the task throws, the run fails. */
  Future<?> schedule(Duration delay, Runnable task);

  /** Returns the run's counter of this name. */
  LongAdder counter(String name);

  /**
   * Gives up on one row, during {@code apply} or until {@code prepare} returns. After {@code apply}
   * the batch is either retained, or one that the sink has rebuilt from what it staged, with the
   * origin {@link Batch.Origin#REBUILT}; the sink releases it afterwards. A receipt does not count
   * a row that was rejected before it was made. Unless the run {@link #toleratesBadRows}, it fails
   * with the row's name.
   */
  void reject(Batch batch, int row, String reason);

  /** Whether the run goes on after {@link #reject}, so that it pays to find each bad row. */
  default boolean toleratesBadRows() {
    return false;
  }

  /** Tells the user of something that does not fail the run. */
  void warn(String message);
}
