package dev.outfall.engine;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.sink.ProgressStore;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.SourceContext;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** Looks at and resets a pipeline's progress. */
record Operator(Job job) {
  static Optional<Progress> own(Job job, List<Progress> all) {
    return all.stream().filter(each -> each.epoch().pipeline().equals(job.name())).findFirst();
  }

  Status status() {
    List<Progress> all = withStore(ProgressStore::peek);
    Optional<Progress> progress = own(job, all);
    List<String> warnings = new ArrayList<>();
    if (progress.isEmpty() && !all.isEmpty()) {
      String names = all.stream().map(each -> each.epoch().pipeline()).collect(joining(", "));
      warnings.add("The destination has checkpoints of " + names + "; pick one with --name.");
    }
    Positions positions = Positions.of(progress);
    try (Source source = job.sources().next()) {
      Function<TableName, OptionalLong> behind = table -> OptionalLong.empty();
      Function<VersionedBytes, String> describe;
      Optional<ChangeFeed.Lag> lag = Optional.empty();
      if (job.captures()) {
        ChangeFeed feed = job.feed(source);
        describe = feed::describe;
        lag = positions.tables().isEmpty() ? lag : lag(feed, positions, warnings);
      } else {
        ResumableSource resumable = job.resumable(source);
        describe = resumable::describe;
        behind = progress.isEmpty() ? behind : rowsBehind(resumable, positions, warnings);
      }
      List<Status.Table> tables = new ArrayList<>();
      for (TableName table : positions.tables()) {
        Position position = positions.find(table).orElseThrow();
        tables.add(
            new Status.Table(
                table,
                position.written().name(),
                describe.apply(position.source()),
                behind.apply(table)));
      }
      return new Status(job.name(), progress, tables, lag, warnings);
    }
  }

  List<TableName> reset(boolean all) {
    Selection selection = job.reading().selection();
    if (!all && selection.tables().isEmpty()) {
      throw new OutfallException(ErrorCode.USAGE, "it needs --table or --all").during("reset");
    }
    List<TableName> picked =
        withStore(
            store -> {
              Optional<Positions> positions = stored(store, all);
              List<TableName> stored = positions.map(Positions::tables).orElse(List.of());
              List<TableName> tables =
                  all || stored.isEmpty() ? stored : selection.pick(stored, List.of());
              prepareSource(positions, all);
              if (!job.captures() || positions.isEmpty()) {
                store.forget(job.name(), all ? Progress.ALL_TABLES : tables::contains);
              }
              return tables;
            });
    if (job.captures() && !picked.isEmpty()) {
      markForgotten(picked);
    }
    return picked;
  }

  private void prepareSource(Optional<Positions> stored, boolean release) {
    try (Source source = job.sources().next()) {
      if (!job.captures()) {
        ResumableSource resumable = job.resumable(source);
        // It refuses a position of change capture, whose slot would be left behind.
        stored.ifPresent(all -> all.ofSource().positions().values().forEach(resumable::describe));
        if (release) {
          resumable.reset();
        }
      } else if (release) {
        job.feed(source).release();
      }
    } catch (OutfallException e) {
      throw e.during("reset " + job.endpoints().source());
    }
  }

  /** Commits an epoch without rows, so that the next snapshot knows whose rows it replaces. */
  private void markForgotten(List<TableName> tables) {
    RunState state = new RunState(job, warning -> {});
    try (BufferAllocator allocator = new RootAllocator()) {
      Attempt attempt = new Attempt(job, state, allocator, 0);
      Optional<OutfallException> error =
          attempt.run(
              () -> {
                try (Epochs epochs = new Epochs(job, state, attempt)) {
                  tables.forEach(epochs.open(epochs::positions)::forget);
                  epochs.commit();
                }
              });
      if (error.isPresent()) {
        throw error.get();
      }
    }
  }

  private Optional<ChangeFeed.Lag> lag(
      ChangeFeed feed, Positions positions, List<String> warnings) {
    try {
      return Optional.of(feed.lag(positions.ofSource()));
    } catch (OutfallException e) {
      warnings.add(job.endpoints().reading(e).getMessage());
      return Optional.empty();
    }
  }

  /** Returns nothing if the state is damaged. */
  private Optional<Positions> stored(ProgressStore store, boolean all) {
    try {
      return Optional.of(Positions.of(own(job, store.peek())));
    } catch (OutfallException e) {
      // Forgetting everything is the way out of damaged state, so it must not depend on it.
      if (all && e.code() == ErrorCode.INTEGRITY) {
        return Optional.empty();
      }
      throw e;
    }
  }

  private Function<TableName, OptionalLong> rowsBehind(
      ResumableSource source, Positions positions, List<String> warnings) {
    Selection selection = job.reading().selection();
    try {
      Map<TableName, OptionalLong> behind = new HashMap<>();
      source
          .resume(
              new SourceContext(selection, 1, warning -> {}),
              job.reading().resume(positions.ofSource()))
          .forEach(table -> behind.put(table.resource().name(), table.estimatedRows()));
      return table ->
          behind.getOrDefault(
              table, selection.covers(table) ? OptionalLong.of(0) : OptionalLong.empty());
    } catch (OutfallException e) {
      warnings.add(job.endpoints().reading(e).getMessage());
      return table -> OptionalLong.empty();
    }
  }

  private <T> T withStore(Function<ProgressStore, T> work) {
    try (Sink sink = job.sinks().next()) {
      return work.apply(StateStore.of(job, sink));
    } catch (OutfallException e) {
      throw e.during("reach the checkpoints in " + job.endpoints().sink());
    }
  }
}
