/** Writes files and folders. */
@NullMarked
package dev.outfall.file.sink;

import org.jspecify.annotations.NullMarked;
