/** Moves staged rows into their tables, within the commit's transaction. */
@NullMarked
package dev.outfall.postgres.apply;

import org.jspecify.annotations.NullMarked;
