/** Reads tables and queries, whole or by a cursor. */
@NullMarked
package dev.outfall.mysql.source;

import org.jspecify.annotations.NullMarked;
