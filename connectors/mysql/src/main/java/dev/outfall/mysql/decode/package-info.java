/** The forms in which the binary log holds columns, rows and values. */
@NullMarked
package dev.outfall.mysql.decode;

import org.jspecify.annotations.NullMarked;
