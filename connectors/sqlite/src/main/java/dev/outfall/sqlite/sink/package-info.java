/** Writes to a SQLite file. */
@NullMarked
package dev.outfall.sqlite.sink;

import org.jspecify.annotations.NullMarked;
