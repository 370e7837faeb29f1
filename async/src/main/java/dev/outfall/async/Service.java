package dev.outfall.async;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Located;
import dev.outfall.api.sink.RowCounter;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What is particular to one destination. {@link AsyncSink} does the rest. */
public interface Service extends RowCounter, AutoCloseable {
  /** Turns the rows of one resource into entries. Several threads may use one at once. */
  @FunctionalInterface
  interface Encoder {
    Entries encode(Batch batch);
  }

  /** Returns the modes and features. The durability is always {@code AFTER_PREPARE}. */
  default Capabilities capabilities() {
    return Capabilities.of(Capabilities.Durability.AFTER_PREPARE, WriteMode.APPEND);
  }

  /** Says where the entries go, if the address does not; see {@link Located#location}. */
  default Optional<String> location() {
    return Optional.empty();
  }

  /** Connects. It does not come for a committer, which has nothing to do. */
  default void open(SinkContext context) {}

  /** Names where a resource's entries go. A request holds the entries of one target. */
  default String targetOf(Resource resource) {
    return resource.name().toString();
  }

  /** Comes for each new or changed resource, and refuses one that the service cannot take. */
  Encoder encoder(Resource resource, WritePolicy policy);

  /** Returns the bytes that an entry counts for in the service's limits. */
  default int sizeOf(Entry entry) {
    return entry.data().length;
  }

  /**
   * Whether an entry may take effect twice. If not, a failure that leaves its outcome unknown ends
   * the run. This must not block.
   */
  default boolean isRepeatable(Entry entry) {
    return true;
  }

  /**
   * Starts one request, without waiting and without retries of its own. Calls come one at a time,
   * from any thread. After a restore, the target may be one that {@link #targetOf} never named.
   *
   * @return the reply, which is cancelled if it takes too long. A failure with an {@link
   *     java.io.IOException} or a retryable {@link OutfallException} is retried; any other is fatal
   */
  CompletableFuture<? extends Reply> send(String target, List<Entry> entries);

  /** Returns how long a request may take, given the usual limit. This must not block. */
  default Duration timeoutOf(List<Entry> entries, Duration usual) {
    return usual;
  }

  /** Comes before each commit, once all entries are acknowledged. */
  default void drained() {}

  @Override
  default void close() {}
}
