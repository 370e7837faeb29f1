/** Connects to MySQL or MariaDB, runs statements, and names their errors. */
@NullMarked
package dev.outfall.mysql.client;

import org.jspecify.annotations.NullMarked;
