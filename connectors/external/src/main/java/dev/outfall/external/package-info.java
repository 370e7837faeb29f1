/**
 * Writes to a store in each region, through an {@link dev.outfall.external.ExternalStorageWriter}.
 */
@NullMarked
package dev.outfall.external;

import org.jspecify.annotations.NullMarked;
