/** Reads the definitions of tables, and maps their types to Outfall's. */
@NullMarked
package dev.outfall.mysql.catalog;

import org.jspecify.annotations.NullMarked;
