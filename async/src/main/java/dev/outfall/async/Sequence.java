package dev.outfall.async;

import dev.outfall.api.Resource;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WritePolicy;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;

/**
 * Sends entries in strict order, for a client that allows no other: one request at a time, and a
 * failed one again, whole, before the next. One thread at a time starts and awaits.
 */
public final class Sequence implements AutoCloseable {
  private final Dispatcher dispatcher;

  /** Starts one request, as {@link Service#send} does. */
  @FunctionalInterface
  public interface Sender {
    CompletableFuture<? extends Reply> send(String target, List<Entry> entries);
  }

  /**
   * How requests are cut, paced and repeated.
   *
   * @param retries the tries after the first
   * @param entriesPerSecond infinite where there is no quota, as is {@code bytesPerSecond}
   */
  public record Rules(
      int batchSize,
      int retries,
      Duration backoff,
      Duration timeout,
      double entriesPerSecond,
      double bytesPerSecond) {}

  public Sequence(Sender sender, Rules rules, SinkContext context) {
    Service service =
        new Service() {
          @Override
          public Encoder encoder(Resource resource, WritePolicy policy) {
            throw new IllegalStateException("A sequence is given its entries");
          }

          @Override
          public CompletableFuture<? extends Reply> send(String target, List<Entry> entries) {
            return sender.send(target, entries);
          }
        };
    dispatcher = new Dispatcher(service, new Settings(rules), context, new Random());
  }

  /** Starts to send, without waiting. {@link #await} comes before the next call. */
  public void start(String target, List<Entry> entries) {
    dispatcher.restore(List.of(new SavedBuffer.Piece(target, entries)));
  }

  /** Waits until all entries are accepted. Once it has thrown, nothing more is sent. */
  public void await() {
    dispatcher.drain();
  }

  /** Stops the sending, and any wait. Any thread may call it. */
  @Override
  public void close() {
    dispatcher.close();
  }
}
