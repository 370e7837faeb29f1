/** Reads CSV and its kin. */
@NullMarked
package dev.outfall.formats.csv;

import org.jspecify.annotations.NullMarked;
