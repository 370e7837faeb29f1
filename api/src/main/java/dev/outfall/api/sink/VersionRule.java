package dev.outfall.api.sink;

import java.io.Serializable;

/** Settles which of two rows with one key wins. */
public sealed interface VersionRule extends Serializable {
  VersionRule LAST_TO_ARRIVE = new LastToArrive();

  /** The later row wins. */
  record LastToArrive() implements VersionRule {}

  /**
   * The row with the higher value in this column wins, a stored row included, and the later of two
   * equal ones. That holds for a delete too. A stored NULL always loses, and text compares by its
   * bytes.
   */
  record HighestValue(String column) implements VersionRule {}
}
