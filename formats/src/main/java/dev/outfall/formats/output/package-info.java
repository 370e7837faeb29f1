/** Turns batches into files. It is not part of Outfall's public API. */
@NullMarked
package dev.outfall.formats.output;

import org.jspecify.annotations.NullMarked;
