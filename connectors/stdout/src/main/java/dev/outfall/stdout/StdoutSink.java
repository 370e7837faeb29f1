package dev.outfall.stdout;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Commit;
import dev.outfall.api.sink.CommitOutcome;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.IdleRelease;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.sink.WritePolicy;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;

/** Writes each row as a line of JSON. Lines show at once, so delivery is at least once. */
final class StdoutSink implements Sink, IdleRelease {
  // Static, since all writers in one process share its output.
  private static final Object OUTPUT_LOCK = new Object();

  private final OutputStream out;
  private final Function<Resource, BatchEncoder> format;
  // Several threads call apply at once, so what they share is concurrent or locked.
  private final Map<TableName, BatchEncoder> encoders = new ConcurrentHashMap<>();

  private LongAdder batches = new LongAdder();

  StdoutSink(OutputStream out, Function<Resource, BatchEncoder> format) {
    this.out = out;
    this.format = format;
  }

  @Override
  public Capabilities capabilities() {
    return Capabilities.of(Durability.AFTER_APPLY, WriteMode.APPEND)
        .with(
            Feature.ENCODED_INTEGRITY,
            Feature.SPECIAL_VALUES,
            Feature.ORDERED,
            Feature.MANY_WRITERS)
        .preferringBatchesOf(2_048);
  }

  @Override
  public Optional<Progress> open(SinkContext context) {
    batches = context.counter("batches");
    return Optional.empty(); // A stream cannot hold a checkpoint.
  }

  @Override
  public void ensureSchema(Resource resource, WritePolicy policy) {
    encoders.put(resource.name(), format.apply(resource));
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    // Encoding needs no lock, and takes the encoded CRC as it goes.
    EncodedBuffer lines = new EncodedBuffer();
    requireNonNull(encoders.get(batch.resource().name())).encode(batch, lines);
    // The write CRC comes after the last read of the batch. The engine compares it with its own.
    Receipt receipt = Receipt.of(batch, lines.size());
    synchronized (OUTPUT_LOCK) {
      try {
        // sendTo checks the exact bytes against the encoded CRC before it lets them go.
        int encodedCrc = lines.sendTo(out::write);
        out.flush();
        batches.increment();
        return receipt.withEncodedCrc(encodedCrc);
      } catch (IOException e) {
        throw failed(e);
      }
    }
  }

  @Override
  public void letGo(TableName resource) {
    encoders.remove(resource);
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    return Optional.empty(); // Each apply has flushed. A sink that stages says here where.
  }

  @Override
  public CommitOutcome commit(Commit commit) {
    return CommitOutcome.COMMITTED; // A sink that stages makes its writes visible here.
  }

  @Override
  public void abort() {
    encoders.clear(); // Lines cannot be taken back. A sink that stages drops its writes here.
  }

  static OutfallException failed(IOException e) {
    return new OutfallException(ErrorCode.IO, "the output failed (" + e.getMessage() + ")", e);
  }
}
