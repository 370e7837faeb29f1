package dev.outfall.async;

/** What became of each entry of a request. A {@link Status} is a reply for all of them. */
@FunctionalInterface
public interface Reply {
  /** Returns the status of the entry at this index in the request. */
  Status of(int index);
}
