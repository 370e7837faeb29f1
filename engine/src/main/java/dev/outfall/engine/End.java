package dev.outfall.engine;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.source.Source;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * One end of a pipeline.
 *
 * @param shown names it in messages
 * @param renewable whether {@code instances} can give more than one
 * @param normalized gives its address in one spelling, if it has an address
 */
record End<T>(
    String shown,
    Supplier<T> instances,
    boolean renewable,
    Supplier<Optional<String>> normalized,
    Optional<Address> address,
    Map<String, String> options) {
  static End<Source> ofSource(Address address, Map<String, String> options) {
    return new End<>(
        address.text().equals("-") ? "standard input" : address.toString(),
        () -> Connectors.source(address, options),
        true,
        () -> Optional.of(Connectors.normalizeSource(address)),
        Optional.of(address),
        options);
  }

  static End<Sink> ofSink(Address address, Map<String, String> options) {
    return new End<>(
        address.text().equals("-") ? "standard output" : address.toString(),
        () -> Connectors.sink(address, options),
        true,
        () -> Optional.of(Connectors.normalizeSink(address)),
        Optional.of(address),
        options);
  }

  static End<Sink> ofSink(SinkFactory factory, Address address, Map<String, String> options) {
    return new End<>(
        address.toString(),
        () -> factory.create(address, Options.of(factory.options(), options)),
        true,
        () -> Optional.of(factory.normalize(address)),
        Optional.of(address),
        options);
  }

  static <T> End<T> ofFresh(String shown, Supplier<T> instances, Map<String, String> options) {
    Supplier<T> checked =
        () -> {
          if (!options.isEmpty()) {
            throw new OutfallException(ErrorCode.USAGE, "options apply only to an address")
                .hint("Configure the instance itself.");
          }
          return instances.get();
        };
    return new End<>(shown, checked, true, Optional::empty, Optional.empty(), options);
  }

  static <T> End<T> ofInstance(String shown, T instance, Map<String, String> options) {
    AtomicBoolean used = new AtomicBoolean();
    Supplier<T> once =
        () -> {
          if (used.getAndSet(true)) {
            throw new OutfallException(ErrorCode.USAGE, "this instance has already been used")
                .hint("Give the pipeline a Supplier of fresh ones.");
          }
          return instance;
        };
    return new End<>(
        shown,
        ofFresh(shown, once, options).instances(),
        false,
        Optional::empty,
        Optional.empty(),
        options);
  }

  /** Leaves out the options and the address, which may hold secrets. */
  @Override
  public String toString() {
    return shown;
  }

  /** Makes the first instance now, so that a wrong address or option is refused at once. */
  Started<T> start(Function<Throwable, OutfallException> explain) {
    return new Started<>(this, explain);
  }

  /** The instances of one run. */
  static final class Started<T> {
    final T first;
    final boolean renewable;
    private final Supplier<T> fresh;
    private boolean firstTaken;

    private Started(End<T> end, Function<Throwable, OutfallException> explain) {
      fresh = () -> Endpoints.attempt(end.instances(), explain);
      first = fresh.get();
      renewable = end.renewable();
    }

    T next() {
      boolean taken = firstTaken;
      firstTaken = true;
      return taken ? fresh.get() : first;
    }
  }
}
