/**
 * Writes batch by batch within one transaction: tables, the keyed plan, foreign keys and bad rows.
 */
@NullMarked
package dev.outfall.jdbc.write;

import org.jspecify.annotations.NullMarked;
