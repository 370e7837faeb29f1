package dev.outfall.engine;

import static java.util.stream.Collectors.joining;

import dev.outfall.api.Address;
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
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;

/** Looks at and resets a pipeline's progress. */
record Operator(Job job) {
  static Optional<Progress> own(Job job, List<Progress> all) {
    return all.stream().filter(each -> each.epoch().pipeline().equals(job.name())).findFirst();
  }

  /** Takes the job as one destination sees it. */
  static <T> T withStore(Job job, Function<ProgressStore, T> work) {
    try (Sink sink = job.target().sinks().next()) {
      return work.apply(StateStore.of(job, sink));
    } catch (OutfallException e) {
      throw e.during("reach the checkpoints in " + job.endpoints().sink());
    }
  }

  Status status() {
    List<String> warnings = new ArrayList<>();
    List<Status.Destination> destinations = destinations(warnings);
    Optional<Progress> progress =
        destinations.stream()
            .filter(each -> each.incomplete().isEmpty())
            .min(
                Comparator.comparing(
                    each -> each.progress().map(Progress::committedAt).orElse(Instant.MIN)))
            .flatMap(Status.Destination::progress);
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
      return new Status(job.name(), progress, tables, lag, destinations, warnings);
    }
  }

  List<TableName> reset(boolean all) {
    Selection selection = job.reading().selection();
    if (!all && selection.tables().isEmpty()) {
      throw new OutfallException(ErrorCode.USAGE, "it needs --table or --all").during("reset");
    }
    List<Status.Destination> known =
        all || job.targets().size() == 1 ? List.of() : destinations(new ArrayList<>());
    Set<TableName> picked = new LinkedHashSet<>();
    for (Target target : job.targets()) {
      if (known.isEmpty() || known.get(target.place()).incomplete().isEmpty()) {
        picked.addAll(
            reset(
                job.to(target),
                all ? Optional.empty() : Optional.of(selection),
                all && target.place() == 0));
      }
    }
    return List.copyOf(picked);
  }

  /** Forgets one destination's progress, and that it was dropped. What the source holds stays. */
  List<TableName> reset(String destination) {
    Target target =
        job.targets().stream()
            .filter(
                each ->
                    destination.equals(Integer.toString(each.place() + 1))
                        || each.end()
                            .normalized()
                            .get()
                            .filter(place -> Connectors.isSame(new Address(destination), place))
                            .isPresent())
            .findFirst()
            .filter(each -> job.targets().size() > 1)
            .orElseThrow(
                () ->
                    new OutfallException(
                            ErrorCode.USAGE,
                            "it takes one of several destinations, by its address or its number")
                        .during("use --destination"));
    List<Status.Destination> known = destinations(new ArrayList<>());
    List<TableName> forgotten = reset(job.to(target), Optional.empty(), false);
    for (Target other : job.targets()) {
      Map<String, String> dropped =
          known
              .get(other.place())
              .progress()
              .map(last -> Epochs.droppedIn(last.checkpoint()))
              .orElseGet(HashMap::new);
      if (!other.equals(target) && dropped.remove(target.key()) != null) {
        amend(
            job.to(other),
            List.of(),
            book ->
                book.note(
                    Epochs.DROPPED,
                    dropped.entrySet().stream()
                        .flatMap(each -> Stream.of(each.getKey(), each.getValue()))
                        .toList()));
      }
    }
    return forgotten;
  }

  /** One that cannot be reached is no fault if another knows it as dropped. */
  private List<Status.Destination> destinations(List<String> warnings) {
    Map<Target, OutfallException> faults = new HashMap<>();
    Map<Target, Progress> progress = new HashMap<>();
    Map<String, String> dropped = new HashMap<>();
    for (Target target : job.targets()) {
      try {
        List<Progress> all = withStore(job.to(target), ProgressStore::peek);
        own(job, all)
            .ifPresent(
                last -> {
                  progress.put(target, last);
                  dropped.putAll(Epochs.droppedIn(last.checkpoint()));
                });
        if (!progress.containsKey(target) && !all.isEmpty()) {
          warnings.add(
              "The destination has checkpoints of "
                  + all.stream().map(each -> each.epoch().pipeline()).collect(joining(", "))
                  + "; pick one with --name.");
        }
      } catch (OutfallException e) {
        faults.put(target, e);
      }
    }
    faults.forEach(
        (target, fault) -> {
          if (!dropped.containsKey(target.key())) {
            throw fault;
          }
        });
    return job.targets().stream()
        .map(
            target ->
                new Status.Destination(
                    target.end().shown(),
                    Optional.ofNullable(progress.get(target)),
                    Optional.ofNullable(dropped.get(target.key()))))
        .toList();
  }

  /** Takes the tables to forget, unless that is everything. */
  private List<TableName> reset(Job own, Optional<Selection> some, boolean release) {
    List<TableName> picked =
        withStore(
            own,
            store -> {
              Optional<Positions> positions = stored(store, some.isEmpty());
              List<TableName> stored = positions.map(Positions::tables).orElse(List.of());
              List<TableName> tables =
                  some.isEmpty() || stored.isEmpty() ? stored : some.get().pick(stored, List.of());
              prepareSource(positions, release);
              if (!job.captures() || positions.isEmpty()) {
                Predicate<TableName> named =
                    table ->
                        tables.contains(table)
                            || (tables.size() == stored.size() && table.equals(Epochs.ROUND));
                store.forget(job.name(), some.isEmpty() ? Progress.ALL_TABLES : named);
              }
              return tables;
            });
    if (job.captures() && !picked.isEmpty()) {
      // They stay on record, so that the next snapshot knows whose rows it replaces.
      amend(
          own,
          picked,
          book ->
              book.notes.keySet().removeIf(note -> some.isEmpty() && note.equals(Epochs.DROPPED)));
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

  /** Commits an epoch without rows, in which some tables are forgotten and the notes may change. */
  private static void amend(Job own, List<TableName> forgotten, Consumer<Book> notes) {
    Job job = own.with(own.reading().mode(), Job.BadRows.FAIL);
    RunState state = new RunState(job, warning -> {});
    try (BufferAllocator allocator = new RootAllocator()) {
      Attempt attempt = new Attempt(job, state, allocator, 0);
      Optional<OutfallException> error =
          attempt.run(
              () -> {
                try (Epochs epochs = new Epochs(job, state, attempt)) {
                  forgotten.forEach(epochs.open(epochs::positions)::forget);
                  epochs.commitNote(notes);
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
              job.sourceContext(selection, 1, warning -> {}, false),
              job.reading().resume(positions.ofSource(), Optional.empty()))
          .forEach(table -> behind.put(table.resource().name(), table.estimatedRows()));
      return table ->
          behind.getOrDefault(
              table, selection.covers(table) ? OptionalLong.of(0) : OptionalLong.empty());
    } catch (OutfallException e) {
      warnings.add(job.endpoints().reading(e).getMessage());
      return table -> OptionalLong.empty();
    }
  }
}
