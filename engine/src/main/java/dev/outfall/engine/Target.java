package dev.outfall.engine;

import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Sink;

/**
 * One destination of a job.
 *
 * @param place counts the job's destinations, from 0
 * @param key tells it from the pipeline's others in stored state; empty if it is the only one
 */
record Target(int place, String key, End<Sink> end, End.Started<Sink> sinks) {
  static Target sole(End<Sink> end, Endpoints ends) {
    return new Target(0, "", end, end.start(ends::writing));
  }

  Capabilities capabilities() {
    return sinks.first.capabilities();
  }
}
