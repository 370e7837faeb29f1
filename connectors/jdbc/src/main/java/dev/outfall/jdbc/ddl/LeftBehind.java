package dev.outfall.jdbc.ddl;

/**
 * Something of the source that the destination does not get.
 *
 * @param text as the source has it
 */
public record LeftBehind(String what, String text, String reason) {}
