package dev.outfall.async;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.IdleRelease;
import dev.outfall.api.sink.Located;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.Receipt;
import dev.outfall.api.sink.RestorableBuffer;
import dev.outfall.api.sink.RowCounter;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.WritePolicy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * A sink for a service that takes batched requests. {@code apply} returns once its entries are
 * buffered, and {@code prepare} once all are acknowledged. Delivery is at least once.
 */
public final class AsyncSink implements Sink, RestorableBuffer, IdleRelease, Located, RowCounter {
  private final Service service;
  private final Settings settings;
  private final RandomGenerator random;
  private final Map<TableName, Table> tables = new ConcurrentHashMap<>();
  private volatile @Nullable Dispatcher dispatcher;
  private volatile boolean cancelled;

  private record Table(String target, Service.Encoder encoder) {}

  public AsyncSink(Service service, Settings settings) {
    this(service, settings, new Random());
  }

  AsyncSink(Service service, Settings settings, RandomGenerator random) {
    this.service = service;
    this.settings = settings;
    this.random = random;
  }

  @Override
  public Capabilities capabilities() {
    Capabilities own = service.capabilities();
    return new Capabilities(
            own.modes(),
            Capabilities.Durability.AFTER_PREPARE,
            own.features(),
            own.preferredBatchRows(),
            own.preferredBatchBytes(),
            settings.batchAge.or(own::preferredBatchAge))
        .with(Capabilities.Feature.MANY_WRITERS);
  }

  @Override
  public Optional<String> location() {
    return service.location();
  }

  @Override
  public Optional<Progress> open(SinkContext context) {
    if (context.role() != SinkContext.Role.COMMITTER) {
      dispatcher = new Dispatcher(service, settings, context, random);
      if (cancelled) {
        cancel();
      }
      service.open(context);
    }
    return Optional.empty();
  }

  @Override
  public OptionalLong countRows(TableName name, long most) {
    return service.countRows(name, most);
  }

  @Override
  public void ensureSchema(Resource resource, WritePolicy policy) {
    if (dispatcher != null) {
      tables.put(
          resource.name(),
          new Table(service.targetOf(resource), service.encoder(resource, policy)));
    }
  }

  @Override
  public Receipt apply(Batch batch, WritePolicy policy) {
    Table table = requireNonNull(tables.get(batch.resource().name()), "ensureSchema comes first");
    return Intake.take(writer(), table.target, batch, table.encoder.encode(batch));
  }

  @Override
  public Optional<VersionedBytes> prepare(Epoch epoch) {
    Dispatcher open = dispatcher;
    if (open != null) {
      open.drain();
      open.loans.reportRejections();
      service.drained();
    }
    return Optional.empty();
  }

  @Override
  public VersionedBytes saveBuffer() {
    List<SavedBuffer.Piece> unacknowledged = writer().unacknowledged();
    // Afterwards, so that an entry is either saved or reported.
    writer().loans.reportRejections();
    return SavedBuffer.write(unacknowledged);
  }

  @Override
  public void restoreBuffers(List<VersionedBytes> saved) {
    writer().restore(saved.stream().flatMap(buffer -> SavedBuffer.read(buffer).stream()).toList());
  }

  @Override
  public void letGo(TableName resource) {
    Table table = tables.remove(resource);
    if (table != null) {
      writer().forget(table.target);
    }
  }

  @Override
  public void cancel() {
    cancelled = true;
    Dispatcher open = dispatcher;
    if (open != null) {
      open.fail(OutfallException.stopped(null));
    }
  }

  @Override
  public void abort() {
    cancel();
  }

  @Override
  public void close() {
    Dispatcher open = dispatcher;
    try (service) {
      if (open != null) {
        open.close();
      }
    }
  }

  private Dispatcher writer() {
    return requireNonNull(dispatcher, "the sink is not open as a writer");
  }
}
