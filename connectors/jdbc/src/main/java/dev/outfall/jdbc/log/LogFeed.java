package dev.outfall.jdbc.log;

import dev.outfall.api.source.ChangeFeed;

/** A feed that ends with its source. */
public interface LogFeed extends ChangeFeed {
  default void close() {}
}
