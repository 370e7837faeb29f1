package dev.outfall.api.sink;

import dev.outfall.api.Batch;
import dev.outfall.api.internal.Internal;

/** Serializes the batches of one resource. Several threads may use one at once. */
@FunctionalInterface
@Internal
public interface BatchEncoder {
  /** Appends every row of the batch, and seals the buffer. */
  void encode(Batch batch, EncodedBuffer out);
}
