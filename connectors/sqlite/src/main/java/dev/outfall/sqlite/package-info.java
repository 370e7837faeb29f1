/** Reads and writes SQLite files. */
@NullMarked
package dev.outfall.sqlite;

import org.jspecify.annotations.NullMarked;
