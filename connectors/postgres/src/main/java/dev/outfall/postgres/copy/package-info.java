/** Encodes and decodes the binary format of COPY. */
@NullMarked
package dev.outfall.postgres.copy;

import org.jspecify.annotations.NullMarked;
