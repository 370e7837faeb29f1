package dev.outfall.async;

import dev.outfall.api.Option;
import java.util.HashMap;
import java.util.Map;

/**
 * What the fluent builders of sinks on this toolkit share. Each method sets the option of its name;
 * {@link AsyncOptions} has the meanings and the defaults.
 *
 * @param <B> the builder's own class
 */
public abstract class AsyncSinkBuilder<B> {
  private final Map<String, String> options = new HashMap<>();

  protected AsyncSinkBuilder() {}

  public B maxBatchSize(int entries) {
    return set(AsyncOptions.BATCH_SIZE, entries);
  }

  public B maxInFlightRequests(int requests) {
    return set(AsyncOptions.IN_FLIGHT, requests);
  }

  public B maxBufferedRequests(int entries) {
    return set(AsyncOptions.BUFFERED, entries);
  }

  public B maxBatchSizeInBytes(long bytes) {
    return set(AsyncOptions.BATCH_BYTES, bytes);
  }

  public B maxTimeInBufferMS(long millis) {
    return set(AsyncOptions.TIME_IN_BUFFER, millis);
  }

  public B maxRecordSizeInBytes(long bytes) {
    return set(AsyncOptions.RECORD_BYTES, bytes);
  }

  public B failOnError(boolean fail) {
    return set(AsyncOptions.FAIL_ON_ERROR, fail);
  }

  public B maxBufferSizeInBytes(long bytes) {
    return set(AsyncOptions.BUFFER_BYTES, bytes);
  }

  public B requestTimeoutMS(long millis) {
    return set(AsyncOptions.TIMEOUT, millis);
  }

  public B retryBudgetMS(long millis) {
    return set(AsyncOptions.RETRY_BUDGET, millis);
  }

  public B ordered(boolean ordered) {
    return set(AsyncOptions.ORDERED, ordered);
  }

  protected abstract B self();

  /** Sets an option, and at once refuses a value that is not of its type. */
  protected final B set(Option<?> option, Object value) {
    option.parse(value.toString());
    options.put(option.name(), value.toString());
    return self();
  }

  protected final Map<String, String> options() {
    return Map.copyOf(options);
  }
}
