package dev.outfall.jdbc.source;

/**
 * A transaction that was open at the source once the read's upper bound was known, and so may yet
 * commit rows below it.
 *
 * @param id the same for as long as it stays open
 * @param holder names it in a message
 * @param writes whether it has already written to the table
 */
public record OpenTransaction(String id, String holder, boolean writes) {
  /** Stands for all that a server could not list this time. Any later one may be among them. */
  public static final OpenTransaction UNLISTED =
      new OpenTransaction("unlisted", "a connection that the server did not list", false);
}
