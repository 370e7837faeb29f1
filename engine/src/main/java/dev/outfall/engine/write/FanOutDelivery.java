package dev.outfall.engine.write;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.Map;

/**
 * Hands one thread's batches to every destination. They share each batch, and the slowest sets the
 * pace.
 */
public final class FanOutDelivery implements AutoCloseable {
  private final FanOut fanOut;
  private final Map<SinkSession, Delivery> each = new HashMap<>();

  public FanOutDelivery(FanOut fanOut) {
    this.fanOut = fanOut;
    fanOut.active().forEach(session -> each.put(session, new Delivery(session)));
  }

  /** Delivers a batch and releases it. */
  public void take(QueuedBatch entry) {
    try {
      entry.badInput().forEach(bad -> fanOut.rejectInput(entry.plan(), bad));
      fanOut.sideBySide(session -> of(session).deliver(entry));
    } finally {
      entry.discard();
    }
  }

  /** Writes the rows of routed tables that are still waiting. */
  public void flush() {
    fanOut.sideBySide(session -> of(session).router.flush());
  }

  /** Does what has become due by time alone. */
  public void tick() {
    // All or none, so that no destination writes rows that still wait for one that goes first.
    if (fanOut.active().stream().anyMatch(session -> of(session).router.hasOldRows())) {
      flush();
    }
    fanOut.inTurn(session -> session.tables.releaseIdle());
  }

  @Override
  public void close() {
    each.values().forEach(delivery -> delivery.router.close());
  }

  private Delivery of(SinkSession session) {
    return requireNonNull(each.get(session));
  }
}
