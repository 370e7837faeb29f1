/** Connects to PostgreSQL, runs statements, and names its errors. */
@NullMarked
package dev.outfall.postgres.client;

import org.jspecify.annotations.NullMarked;
