/** Copies a database with its structure, so that its application runs on the copy. */
@NullMarked
package dev.outfall.migrate;

import org.jspecify.annotations.NullMarked;
