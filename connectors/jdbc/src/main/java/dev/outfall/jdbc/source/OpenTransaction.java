package dev.outfall.jdbc.source;

/**
 * A transaction that was open at the source once the read's upper bound was known, and so may yet
 * commit rows below it.
 *
 * @param id the same for as long as it stays open
 * @param holder names it in a message
 * @param writes whether it has already written to the table
 */
public record OpenTransaction(String id, String holder, boolean writes) {}
