/** CSV and JSON to and from Arrow. */
@NullMarked
package dev.outfall.formats;

import org.jspecify.annotations.NullMarked;
