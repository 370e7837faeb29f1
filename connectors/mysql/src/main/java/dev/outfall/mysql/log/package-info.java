/** Captures changes from the binary log. */
@NullMarked
package dev.outfall.mysql.log;

import org.jspecify.annotations.NullMarked;
