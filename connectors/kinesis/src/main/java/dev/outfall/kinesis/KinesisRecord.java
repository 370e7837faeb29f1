package dev.outfall.kinesis;

/**
 * One record for a stream.
 *
 * @param partitionKey 1 to 256 characters
 */
@SuppressWarnings("ArrayRecordComponent") // It is copied into a batch at once.
public record KinesisRecord(String partitionKey, byte[] data) {}
