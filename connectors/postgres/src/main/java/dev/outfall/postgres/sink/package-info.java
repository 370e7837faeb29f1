/** Writes to PostgreSQL. */
@NullMarked
package dev.outfall.postgres.sink;

import org.jspecify.annotations.NullMarked;
