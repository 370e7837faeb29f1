package dev.outfall.api.sink;

import java.io.Serializable;
import java.util.concurrent.CompletableFuture;

/**
 * A request to a service for each element, whose answer the program needs. A connector's builder
 * makes it, and plain Java or a runner opens it.
 *
 * @param <R> the answer
 */
@FunctionalInterface
public interface AsyncCall<T, R> extends Serializable {
  /** Returns a caller with connections and limits of its own. */
  Caller<T, R> open();

  /** Makes the requests. Any thread may use it. */
  interface Caller<T, R> extends AutoCloseable {
    /** Starts an element's request. It blocks only while too many are in flight. */
    CompletableFuture<R> call(T element);

    /** Waits for the requests that are in flight, and disconnects. */
    @Override
    void close();
  }
}
