/** Reads tables and queries, whole or by a cursor. */
@NullMarked
package dev.outfall.sqlite.source;

import org.jspecify.annotations.NullMarked;
