/** Runs a pipeline. Start at {@link dev.outfall.engine.Pipeline}. */
@NullMarked
package dev.outfall.engine;

import org.jspecify.annotations.NullMarked;
