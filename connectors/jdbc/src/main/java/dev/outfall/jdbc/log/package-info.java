/** Follows a database's log of changes, for every database. */
@NullMarked
package dev.outfall.jdbc.log;

import org.jspecify.annotations.NullMarked;
