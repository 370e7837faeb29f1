/** Writes to Google Cloud Bigtable. */
@NullMarked
package dev.outfall.bigtable;

import org.jspecify.annotations.NullMarked;
