/** Writes NDJSON to standard output: the smallest complete sink, and the one to copy. */
@NullMarked
package dev.outfall.stdout;

import org.jspecify.annotations.NullMarked;
