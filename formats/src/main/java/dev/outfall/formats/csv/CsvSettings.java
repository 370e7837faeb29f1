package dev.outfall.formats.csv;

import java.util.Optional;

/**
 * What is known about an input before it is read. What is empty is detected.
 *
 * @param likelyDelimiter wins wherever it fits the input
 * @param header whether the first row names the columns
 * @param skipLines the lines above the first row
 * @param trim whether the spaces around a cell without quotes are dropped
 * @param keepEmptyRows whether a row without any value is a row of NULLs, or is passed over
 */
public record CsvSettings(
    Optional<Byte> delimiter,
    byte likelyDelimiter,
    byte quote,
    boolean header,
    Optional<Integer> skipLines,
    Optional<Boolean> trim,
    boolean keepEmptyRows) {
  /** Turns quoting off, since valid UTF-8 never holds this byte. */
  public static final byte NO_QUOTE = (byte) 0xFF;
}
