package dev.outfall.bigtable;

/** An element, with what became of its conditional write. */
public record Checked<T>(T element, Checked.Outcome outcome) {
  /** Which of the two mutations took effect. */
  public enum Outcome {
    MATCHED,
    NOT_MATCHED,
    /**
     * No answer came. The write may have taken effect, or may still do so. It was not sent again.
     */
    UNKNOWN
  }
}
