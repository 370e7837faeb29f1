package dev.outfall.engine;

import java.util.Collection;

/** What {@link Pipeline#foreachBatch} calls. */
@FunctionalInterface
public interface BatchFunction<T> {
  /**
   * Handles one micro-batch. If this throws, the run fails and its checkpoint stays.
   *
   * @param rows read from disk as they are iterated, any number of times until this returns
   */
  void call(Collection<T> rows, long batchId) throws Exception;
}
