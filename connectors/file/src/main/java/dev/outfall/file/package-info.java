/** Reads CSV and JSON from files, globs and pipes. */
@NullMarked
package dev.outfall.file;

import org.jspecify.annotations.NullMarked;
