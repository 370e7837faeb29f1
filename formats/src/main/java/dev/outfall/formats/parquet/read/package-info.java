/**
 * Reads Parquet, a column at a time. Start at {@link dev.outfall.formats.parquet.read.ParquetFile}.
 */
@NullMarked
package dev.outfall.formats.parquet.read;

import org.jspecify.annotations.NullMarked;
