package dev.outfall.async;

import dev.outfall.api.Options;
import java.time.Duration;

/** The checked values of {@link AsyncOptions}, which says what each means. */
public final class Settings {
  final int maxBatchSize;
  final int maxInFlightRequests;
  final int maxBufferedRequests;
  final long maxBatchSizeInBytes;
  final Duration maxTimeInBuffer;
  final long maxRecordSizeInBytes;
  final boolean failOnError;
  final long maxBufferSizeInBytes;
  final Duration requestTimeout;
  final Duration retryBudget;
  final boolean ordered;

  Settings(AsyncOptions declared, Options given) {
    maxBatchSize = given.get(declared.own(AsyncOptions.BATCH_SIZE));
    maxInFlightRequests = given.get(declared.own(AsyncOptions.IN_FLIGHT));
    maxBufferedRequests = given.get(declared.own(AsyncOptions.BUFFERED));
    maxBatchSizeInBytes = given.get(declared.own(AsyncOptions.BATCH_BYTES));
    maxTimeInBuffer = Duration.ofMillis(given.get(declared.own(AsyncOptions.TIME_IN_BUFFER)));
    maxRecordSizeInBytes = given.get(declared.own(AsyncOptions.RECORD_BYTES));
    failOnError = given.get(declared.own(AsyncOptions.FAIL_ON_ERROR));
    maxBufferSizeInBytes = given.get(declared.own(AsyncOptions.BUFFER_BYTES));
    requestTimeout = Duration.ofMillis(given.get(declared.own(AsyncOptions.TIMEOUT)));
    retryBudget = Duration.ofMillis(given.get(declared.own(AsyncOptions.RETRY_BUDGET)));
    ordered = given.get(declared.own(AsyncOptions.ORDERED));
  }

  public int maxInFlightRequests() {
    return maxInFlightRequests;
  }

  public long maxRecordSizeInBytes() {
    return maxRecordSizeInBytes;
  }

  public Duration requestTimeout() {
    return requestTimeout;
  }

  public boolean ordered() {
    return ordered;
  }
}
