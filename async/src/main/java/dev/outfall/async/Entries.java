package dev.outfall.async;

/** Takes what the rows of one batch become, in the order of the rows. */
public interface Entries {
  /** Adds a row's one entry. It blocks while the buffer is full. One too large is a bad row. */
  void add(int row, Entry entry);

  /** Gives up on a row, in place of adding its entry. */
  void reject(int row, String reason);

  /** Waits until all earlier entries are acknowledged, as before and after a truncate. */
  void drain();
}
