/** The sink contract. Start at {@link dev.outfall.api.sink.Sink}. */
@NullMarked
package dev.outfall.api.sink;

import org.jspecify.annotations.NullMarked;
