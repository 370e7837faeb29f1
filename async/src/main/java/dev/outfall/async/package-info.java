/** Buffering, limits, retries and saved state, for destinations that take batched requests. */
@NullMarked
package dev.outfall.async;

import org.jspecify.annotations.NullMarked;
