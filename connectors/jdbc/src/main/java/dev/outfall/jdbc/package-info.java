/** What the SQL connectors share. It is not part of Outfall's public API. */
@NullMarked
package dev.outfall.jdbc;

import org.jspecify.annotations.NullMarked;
