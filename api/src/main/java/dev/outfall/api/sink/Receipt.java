package dev.outfall.api.sink;

import dev.outfall.api.Batch;
import java.util.OptionalInt;

/**
 * What a sink did with one batch.
 *
 * @param rows those of the batch, less those that the sink has rejected so far
 * @param bytes the size of what went to the destination
 * @param writeCrc {@link Batch#checksum()}, taken after the sink last read the batch's values
 * @param encodedCrc the CRC of the encoded bytes, checked just before they went to the transport
 */
public record Receipt(int rows, long bytes, int writeCrc, OptionalInt encodedCrc) {
  /** Makes the receipt for a whole batch. Call it once the batch's values have been read. */
  public static Receipt of(Batch batch, long bytes) {
    return new Receipt(batch.rowCount(), bytes, batch.checksum(), OptionalInt.empty());
  }

  /** Leaves out the rows that were given to {@link SinkContext#reject}. */
  public Receipt withoutRejected(int count) {
    return new Receipt(rows - count, bytes, writeCrc, encodedCrc);
  }

  public Receipt withEncodedCrc(int crc) {
    return new Receipt(rows, bytes, writeCrc, OptionalInt.of(crc));
  }
}
