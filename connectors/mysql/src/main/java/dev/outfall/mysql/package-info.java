/** Reads and writes MySQL and MariaDB. */
@NullMarked
package dev.outfall.mysql;

import org.jspecify.annotations.NullMarked;
