package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Special;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WritePolicy;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.apache.arrow.memory.BufferAllocator;

/** Hands a batch to a sink: validates and collapses it before, and checks the receipt after. */
final class Delivery {
  private final Sink sink;
  private final Capabilities capabilities;
  private final BufferAllocator allocator;
  private final BiConsumer<Route, Batch> listener;

  Delivery(Sink sink, BufferAllocator allocator, BiConsumer<Route, Batch> listener) {
    this.sink = sink;
    this.allocator = allocator;
    this.listener = listener;
    capabilities = sink.capabilities();
  }

  Capabilities capabilities() {
    return capabilities;
  }

  void deliver(Route route, Batch batch, int checksum) {
    if (batch.rowCount() == 0) {
      return;
    }
    WritePolicy policy = route.policy;
    policy.validate(batch);
    if (!capabilities.has(Feature.SPECIAL_VALUES)) {
      refuseSpecialValues(batch);
    }
    List<BitSet> collapsed = policy.mode().needsKey() ? Collapse.of(batch, policy) : List.of();
    Optional<Carry> carry = Collapse.carry(batch, policy);
    long bytes = 0;
    if (collapsed.isEmpty()
        || (carry.isEmpty() && collapsed.get(0).cardinality() == batch.rowCount())) {
      bytes = apply(batch, policy, checksum).bytes();
    } else {
      for (BitSet rows : collapsed) {
        Batch some = RowSubset.of(batch, rows, carry, allocator);
        bytes += applySome(batch, some, policy, checksum).bytes();
      }
    }
    route.tally.written(batch.rowCount(), bytes);
  }

  /** Tells the listener of a batch that is written and released, so that only its facts remain. */
  void announce(Route route, Batch batch) {
    listener.accept(route, batch);
  }

  private Receipt applySome(Batch batch, Batch some, WritePolicy policy, int checksum) {
    try {
      // The copy's checksum is taken before the original's is checked, which leaves no gap.
      int ofSome = some.checksum();
      compare(batch, checksum, batch.checksum());
      return apply(some, policy, ofSome);
    } finally {
      some.release();
    }
  }

  private static void compare(Batch batch, int before, int now) {
    if (now != before) {
      throw mismatch(batch, "changed in memory (CRC32C %08x became %08x)".formatted(before, now));
    }
  }

  private Receipt apply(Batch batch, WritePolicy policy, int checksum) {
    Receipt receipt = sink.apply(batch, policy);
    compare(batch, checksum, receipt.writeCrc());
    if (capabilities.has(Feature.ENCODED_INTEGRITY) && receipt.encodedCrc().isEmpty()) {
      throw mismatch(batch, "has no encoded CRC, though the sink advertises one");
    }
    if (receipt.rows() != batch.rowCount()) {
      throw mismatch(
          batch, "has " + batch.rowCount() + " rows, but the sink wrote " + receipt.rows());
    }
    return receipt;
  }

  private static void refuseSpecialValues(Batch batch) {
    for (Column column : batch.columns()) {
      for (int row = 0; Special.occursIn(column.type()) && row < column.size(); row++) {
        Special special = column.isNull(row) ? null : column.special(row);
        if (special != null) {
          throw batch.badRow(
              row,
              "column \"%s\" is %s, and the destination has no such value"
                  .formatted(column.name(), special));
        }
      }
    }
  }

  private static OutfallException mismatch(Batch batch, String what) {
    return new OutfallException(
            ErrorCode.INTEGRITY, "batch " + batch.origin().sequence() + " " + what)
        .hint("Suspect the sink's code, or this machine's memory.");
  }
}
