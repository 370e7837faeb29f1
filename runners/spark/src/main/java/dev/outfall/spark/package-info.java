/** Runs any Outfall sink on Apache Spark, as {@code format("outfall")}. */
@NullMarked
package dev.outfall.spark;

import org.jspecify.annotations.NullMarked;
