/** Writes Parquet a column at a time. It is not part of Outfall's public API. */
@NullMarked
package dev.outfall.formats.parquet.write;

import org.jspecify.annotations.NullMarked;
