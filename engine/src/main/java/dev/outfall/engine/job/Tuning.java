package dev.outfall.engine.job;

import dev.outfall.api.sink.Capabilities;
import dev.outfall.engine.batch.BatchLimits;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.BinaryOperator;

/** The limits on threads and batches. A limit of 0 is one that the run has not set. */
public record Tuning(
    int parallelism, int batchRows, long batchBytes, Optional<Duration> flushInterval) {
  static final int DEFAULT_ROWS = 16_384;
  public static final long BYTE_CEILING = 8L << 20;
  public static final Tuning DEFAULT =
      new Tuning(Math.min(Runtime.getRuntime().availableProcessors(), 4), 0, 0, Optional.empty());

  public static final int MAX_ROWS = 1 << 24;

  /** Returns the smallest batches that any of some sinks prefers, since they all share them. */
  public BatchLimits limitsFor(List<Destination> destinations) {
    List<Capabilities> sinks = destinations.stream().map(Destination::capabilities).toList();
    int preferred =
        Collections.min(
            sinks.stream().map(sink -> sink.preferredBatchRows().orElse(DEFAULT_ROWS)).toList());
    int rows = batchRows > 0 ? batchRows : batchBytes > 0 ? MAX_ROWS : preferred;
    long bytes =
        Collections.min(
            sinks.stream().map(sink -> sink.preferredBatchBytes().orElse(BYTE_CEILING)).toList());
    Duration age =
        sinks.stream()
            .flatMap(sink -> sink.preferredBatchAge().stream())
            .reduce(
                flushInterval.orElse(Duration.ofSeconds(1)),
                BinaryOperator.minBy(Duration::compareTo));
    return new BatchLimits(rows, batchBytes > 0 ? batchBytes : bytes, age);
  }
}
