/** Opens a SQLite file, reads its definitions, and maps its types and values. */
@NullMarked
package dev.outfall.sqlite.client;

import org.jspecify.annotations.NullMarked;
