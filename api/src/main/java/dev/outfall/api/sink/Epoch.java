package dev.outfall.api.sink;

import java.io.Serializable;

/**
 * Identifies the batches that commit together.
 *
 * @param lineage one unbroken series of epochs; a fresh start, and each full read, begins another
 * @param number grows within a lineage, from 0
 */
public record Epoch(String pipeline, String lineage, long number) implements Serializable {
  /** Whether both are of one pipeline and one lineage. */
  public boolean sharesLineage(Epoch other) {
    return pipeline.equals(other.pipeline) && lineage.equals(other.lineage);
  }
}
