/** Reads and writes PostgreSQL with binary COPY. */
@NullMarked
package dev.outfall.postgres;

import org.jspecify.annotations.NullMarked;
