/** Describes a database's structure in words of no one dialect, and reads it from SQL text. */
@NullMarked
package dev.outfall.jdbc.schema;

import org.jspecify.annotations.NullMarked;
