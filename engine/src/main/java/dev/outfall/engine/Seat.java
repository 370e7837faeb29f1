package dev.outfall.engine;

import dev.outfall.api.sink.SinkContext;

/**
 * A sink instance's place in its run.
 *
 * @param parallelism the most threads that call {@code apply} at once
 */
record Seat(SinkContext.Role role, int index, int attempt, int parallelism, int writers) {
  Seat(SinkContext.Role role, int index, int attempt, int parallelism) {
    this(role, index, attempt, parallelism, 1);
  }

  /** The place of a pipeline's only writer, which is its committer too. */
  static Seat alone(Job job, int attempt) {
    // A poll has an order. So have captured changes, but not the snapshot before them.
    boolean ordered = job.reading().mode() == ReadMode.INCREMENTAL;
    return new Seat(SinkContext.Role.BOTH, 0, attempt, ordered ? 1 : job.tuning().parallelism());
  }
}
