/** Writes to a SQL database, for every database. */
@NullMarked
package dev.outfall.jdbc.sink;

import org.jspecify.annotations.NullMarked;
