/** Reads and writes DuckDB files. */
@NullMarked
package dev.outfall.duckdb;

import org.jspecify.annotations.NullMarked;
