/** Writes to Apache Kafka. */
@NullMarked
package dev.outfall.kafka;

import org.jspecify.annotations.NullMarked;
