/** Captures changes from a logical replication slot. */
@NullMarked
package dev.outfall.postgres.log;

import org.jspecify.annotations.NullMarked;
