/** Reads and writes Apache Iceberg tables. */
@NullMarked
package dev.outfall.iceberg;

import org.jspecify.annotations.NullMarked;
