package dev.outfall.jdbc.log;

import dev.outfall.api.source.ChangeFeed;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Instant;

/**
 * A point between two transactions of a database's log. Its {@code toString} is for users.
 *
 * @param <P> the class itself
 */
public interface LogPoint<P> {
  /** Whether all that had committed at another point had at this one. */
  boolean includes(P other);

  /**
   * Numbers it for the engine, as {@link ChangeFeed#place} does. The feed compares whole points.
   */
  long place();

  /** Returns when the source was last known to be there. */
  Instant time();

  void writeTo(DataOutputStream out) throws IOException;
}
