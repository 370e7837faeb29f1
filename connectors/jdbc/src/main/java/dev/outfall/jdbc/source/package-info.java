/** Reads a SQL table, in ranges or by a cursor, for every database. */
@NullMarked
package dev.outfall.jdbc.source;

import org.jspecify.annotations.NullMarked;
