package dev.outfall.engine.checkpoint;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.Located;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.sink.Sink;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.PipelineId;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Reaches a pipeline's checkpoint in one destination, without disturbing a run. */
public record CheckpointStore(PipelineId id, Destination destination) {
  /** Returns where progress is kept: in the sink if it can hold that, else locally. */
  public ProgressStore of(Sink sink) {
    if (!sink.capabilities().has(Feature.HOLDS_CHECKPOINT)) {
      Optional<String> location =
          sink instanceof Located located ? located.location() : Optional.empty();
      return new LocalProgressStore(
          id.name(),
          destination.key(),
          location.or(destination.endpoint().normalized()),
          id.state());
    } else if (sink instanceof ProgressStore store) {
      return store;
    }
    throw new OutfallException(
        ErrorCode.INTERNAL, "the sink holds checkpoints, but is no ProgressStore");
  }

  /** Does some work on the store of a fresh instance of the sink. */
  public <T> T use(Function<ProgressStore, T> work) {
    try (Sink sink = destination.sinks().next()) {
      return work.apply(of(sink));
    } catch (OutfallException e) {
      throw e.during("reach the checkpoints in " + destination.shown());
    }
  }

  public Optional<Progress> peek() {
    return own(use(ProgressStore::peek));
  }

  /** Picks this pipeline's progress from that of all pipelines. */
  public Optional<Progress> own(List<Progress> all) {
    return all.stream().filter(each -> each.epoch().pipeline().equals(id.name())).findFirst();
  }
}
