package dev.outfall.mysql.sink;

/** Says that a value would not arrive unchanged. It is a signal, so it has no stack trace. */
final class Unfit extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Takes what follows "column X", such as "is NULL". */
  Unfit(String predicate) {
    super(predicate, null, false, false);
  }
}
