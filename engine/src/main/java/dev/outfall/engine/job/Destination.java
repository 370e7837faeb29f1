package dev.outfall.engine.job;

import dev.outfall.api.Address;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.error.ErrorContext;

/**
 * One destination of a job.
 *
 * @param place counts the job's destinations, from 0
 * @param key tells it from the pipeline's others in stored state; empty if it is the only one
 */
public record Destination(
    int place,
    String key,
    Endpoint<Sink> endpoint,
    Endpoint.Started<Sink> sinks,
    ErrorContext errors) {

  public String shown() {
    return endpoint.shown();
  }

  public Capabilities capabilities() {
    return sinks.first.capabilities();
  }

  public boolean has(Feature feature) {
    return capabilities().has(feature);
  }

  public boolean takes(WriteMode mode) {
    return capabilities().modes().contains(mode);
  }

  /** Whether an address leads here, in whatever spelling. */
  public boolean isAt(Address address) {
    return endpoint.normalized().get().filter(own -> Connectors.isSame(address, own)).isPresent();
  }

  /** Takes its number from 1, or its address. */
  public boolean isCalled(String name) {
    return name.equals(Integer.toString(place + 1)) || isAt(new Address(name));
  }
}
