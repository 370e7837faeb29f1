package dev.outfall.api.sink;

import dev.outfall.api.Address;
import dev.outfall.api.Options;
import java.io.Serializable;
import java.util.Map;

/**
 * A configured sink for a program's own objects, as a connector's builder makes it. A pipeline or a
 * runner writes to it.
 *
 * @param options the connector's, as a user would write them
 */
public record ElementSink<T>(
    SinkFactory factory,
    Address address,
    Map<String, String> options,
    WriteMode mode,
    ElementConverter<T> converter,
    DestinationResolver<T> resolver)
    implements Serializable {
  /** Refuses settings that the sink does not take. */
  public ElementSink {
    options = Map.copyOf(options);
    factory.create(address, Options.of(factory.options(), options)).close();
  }

  /** Makes a sink for the converter's own table. */
  public ElementSink(
      SinkFactory factory,
      Address address,
      Map<String, String> options,
      WriteMode mode,
      ElementConverter<T> converter) {
    this(
        factory,
        address,
        options,
        mode,
        converter,
        new DestinationResolver.Fixed<>(converter.resource().name()));
  }

  /** Leaves out the options, since they may be secret. */
  @Override
  public String toString() {
    return address.toString();
  }
}
