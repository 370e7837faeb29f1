/** Reads and builds the structure of a database, for migrations. */
@NullMarked
package dev.outfall.sqlite.schema;

import org.jspecify.annotations.NullMarked;
