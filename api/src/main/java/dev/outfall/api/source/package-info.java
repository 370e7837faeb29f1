/** The source contract. Start at {@link dev.outfall.api.source.Source}. */
@NullMarked
package dev.outfall.api.source;

import org.jspecify.annotations.NullMarked;
