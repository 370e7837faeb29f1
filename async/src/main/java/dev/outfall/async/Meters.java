package dev.outfall.async;

import dev.outfall.api.sink.SinkContext;
import java.util.concurrent.atomic.LongAdder;

/** The sink's counters. The last three go down as well as up. */
final class Meters {
  final LongAdder records;
  final LongAdder bytes;
  final LongAdder requests;
  final LongAdder retried;
  final LongAdder throttled;
  final LongAdder timeouts;
  private final Level buffered;
  private final Level recordsInFlight;
  private final Level requestsInFlight;

  // Several sinks may share a counter, so each adds its own difference.
  private static final class Level {
    private final LongAdder counter;
    private long shown;

    Level(LongAdder counter) {
      this.counter = counter;
    }

    void set(long value) {
      counter.add(value - shown);
      shown = value;
    }
  }

  Meters(SinkContext context) {
    records = context.counter("records_acknowledged");
    bytes = context.counter("bytes_acknowledged");
    requests = context.counter("requests");
    retried = context.counter("records_retried");
    throttled = context.counter("records_throttled");
    timeouts = context.counter("requests_timed_out");
    buffered = new Level(context.counter("records_buffered"));
    recordsInFlight = new Level(context.counter("records_in_flight"));
    requestsInFlight = new Level(context.counter("requests_in_flight"));
  }

  void levels(long waiting, long flying, int flights) {
    buffered.set(waiting);
    recordsInFlight.set(flying);
    requestsInFlight.set(flights);
  }
}
