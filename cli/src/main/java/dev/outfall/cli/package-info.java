/** The {@code outfall} command: arguments in, progress and reports out. */
@NullMarked
package dev.outfall.cli;

import org.jspecify.annotations.NullMarked;
