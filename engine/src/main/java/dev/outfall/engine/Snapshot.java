package dev.outfall.engine;

import dev.outfall.api.Batch;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.source.Part;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;

/** Copies the parts of all tables through as many {@link Lane}s as the run has. */
final class Snapshot {
  private final Job job;
  private final Outlets outlets;
  private final Failure failure;
  private final int parallelism;

  /** One part, and the flow that its rows take. */
  record Task(Flow flow, Part part) {}

  Snapshot(Outlets outlets) {
    this.outlets = outlets;
    job = outlets.job;
    failure = outlets.failure;
    parallelism = outlets.anyHas(Feature.ORDERED) ? 1 : outlets.first().context.parallelism();
  }

  /** When this returns or throws, no {@code apply} is running and the engine holds no batch. */
  void copy(List<Flow> flows, BiConsumer<Flow, Batch> listener) {
    Queue<Task> tasks = new ConcurrentLinkedQueue<>(split(flows));
    int count = Math.min(parallelism, tasks.size());

    List<Lane> lanes = new ArrayList<>();
    try {
      for (int i = 0; i < count; i++) {
        Lane lane = new Lane(i, tasks, outlets, listener);
        lanes.add(lane);
        lane.start();
      }
    } catch (Throwable thrown) {
      failure.report(Endpoints.typed(thrown));
    }
    lanes.forEach(Lane::join);
    failure.check();
  }

  private List<Task> split(List<Flow> flows) {
    List<Task> tasks = new ArrayList<>();
    for (Flow flow : flows) {
      List<Part> parts =
          Endpoints.attempt(flow.lead().from::split, e -> job.endpoints().reading(e, flow.name()));
      flow.count(tally -> tally.partsLeft.set(parts.size()));
      parts.forEach(part -> tasks.add(new Task(flow, part)));
    }
    if (parallelism > 1) {
      // With the heaviest first, the lanes end at about the same time.
      tasks.sort(Comparator.comparingLong(task -> -task.part().weight()));
    }
    return tasks;
  }
}
