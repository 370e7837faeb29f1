/** Reads the definitions of tables and types, and maps the types to Outfall's. */
@NullMarked
package dev.outfall.postgres.catalog;

import org.jspecify.annotations.NullMarked;
