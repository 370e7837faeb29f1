/** Writes to MySQL or MariaDB. */
@NullMarked
package dev.outfall.mysql.sink;

import org.jspecify.annotations.NullMarked;
