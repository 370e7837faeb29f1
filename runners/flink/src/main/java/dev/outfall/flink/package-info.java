/**
 * Runs any Outfall sink on Apache Flink. Programs need only {@link dev.outfall.flink.OutfallSink}.
 */
@NullMarked
package dev.outfall.flink;

import org.jspecify.annotations.NullMarked;
