package dev.outfall.api.source;

/** A source whose changes span tables in one order, such as a database's log. */
public interface StreamingSource extends Source {
  /**
   * Returns one pipeline's feed, which has touched nothing yet. It is used in place of {@code
   * open}; cancelling or closing the source does the same to it.
   */
  ChangeFeed feed(String pipeline);
}
