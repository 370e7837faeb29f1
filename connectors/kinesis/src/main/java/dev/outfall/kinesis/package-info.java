/**
 * Writes to Amazon Kinesis Data Streams. {@link dev.outfall.kinesis.KinesisSink} is the Java API.
 */
@NullMarked
package dev.outfall.kinesis;

import org.jspecify.annotations.NullMarked;
