/** Reads JSON objects as rows. */
@NullMarked
package dev.outfall.formats.json;

import org.jspecify.annotations.NullMarked;
