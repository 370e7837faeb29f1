package dev.outfall.api.sink;

/**
 * What a runner knows of the element at hand. It is valid only during the call that it is given to.
 */
public interface ElementContext {
  /** Stands for a time that is not known. */
  long NO_TIME = Long.MIN_VALUE;

  /** Returns the element's event time in milliseconds since 1970, or {@link #NO_TIME}. */
  long eventTime();

  /** Returns the current watermark in milliseconds since 1970, or {@link #NO_TIME}. */
  long watermark();
}
