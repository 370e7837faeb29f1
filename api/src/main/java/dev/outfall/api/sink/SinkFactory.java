package dev.outfall.api.sink;

import dev.outfall.api.Address;
import dev.outfall.api.Connector;
import dev.outfall.api.Options;
import java.util.Map;
import java.util.ServiceLoader;

/** Makes sinks for an address scheme. It is found with {@link ServiceLoader}. */
public interface SinkFactory extends Connector {
  /** Checks the settings and returns a fresh sink, which touches nothing until it is opened. */
  Sink create(Address address, Options options);

  /** Returns the options that are set on Flink and Spark, unless the user has set them. */
  default Map<String, String> clusterDefaults() {
    return Map.of();
  }
}
