/** Runs a write to PostgreSQL, in one process or with many writers, and commits it. */
@NullMarked
package dev.outfall.postgres.sink;

import org.jspecify.annotations.NullMarked;
