/** Copies an epoch's rows into staging tables. */
@NullMarked
package dev.outfall.postgres.stage;

import org.jspecify.annotations.NullMarked;
