package dev.outfall.async;

/** What the rows of one batch become. One thread asks for each row once, in order. */
@FunctionalInterface
public interface Entries {
  /**
   * Makes a row's entry.
   *
   * @throws dev.outfall.api.OutfallException with the code {@code BAD_ROW} and a bare reason, to
   *     reject the row
   */
  Entry of(int row);

  /** Whether a row goes after all earlier ones and before all later ones, as a truncate must. */
  default boolean isBarrier(int row) {
    return false;
  }
}
