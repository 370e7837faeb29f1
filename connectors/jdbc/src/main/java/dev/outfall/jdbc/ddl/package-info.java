/** Turns one database's structure into the statements that build it in another. */
@NullMarked
package dev.outfall.jdbc.ddl;

import org.jspecify.annotations.NullMarked;
