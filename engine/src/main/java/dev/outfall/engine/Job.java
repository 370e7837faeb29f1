package dev.outfall.engine;

import dev.outfall.api.Address;
import dev.outfall.api.Checkpoint;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.ChangeFeed;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.Source;
import dev.outfall.api.source.StreamingSource;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What a pipeline's builder had been told when a run started.
 *
 * @param named whether the user chose the name, and so answers for what it owns
 */
record Job(
    String name,
    boolean named,
    Endpoints endpoints,
    End.Started<Source> sources,
    End.Started<Sink> sinks,
    Reading reading,
    Writing writing,
    Tuning tuning,
    Routing routing,
    BadRows badRows,
    Optional<Duration> retryFor,
    Optional<Path> state) {

  private static final Duration RETRY_FOR = Duration.ofMinutes(1);
  private static final Duration RETRY_FOR_WHEN_FOLLOWING = Duration.ofMinutes(15);

  /** What is read. */
  record Reading(
      ReadMode mode,
      Selection selection,
      List<String> cursors,
      boolean follow,
      Optional<Duration> pollInterval,
      OptionalInt commitRows) {

    Resume resume(Checkpoint from) {
      return new Resume(from, cursors, chunkRows(), follow, Instant.now());
    }

    Reading as(ReadMode other) {
      return new Reading(other, selection, cursors, follow, pollInterval, commitRows);
    }

    int chunkRows() {
      return commitRows.orElse(100_000);
    }
  }

  /** Where it goes, and how. */
  record Writing(
      Optional<IntoTemplate> into,
      Optional<WriteMode> mode,
      List<String> key,
      Optional<String> versionColumn,
      Optional<String> deletedColumn,
      boolean softDelete,
      boolean resync) {

    TableName destinationOf(TableName table) {
      return into.map(template -> template.resolve(table)).orElse(table);
    }

    List<String> routingColumns() {
      return into.map(IntoTemplate::columns).orElse(List.of());
    }
  }

  /** The caps on the destinations of routed tables. */
  record Routing(int maxDistinct, int maxOpen, Duration idleTimeout) {
    static final Routing DEFAULT = new Routing(10_000, 256, Duration.ofHours(1));
  }

  /** What becomes of a bad row. */
  record BadRows(
      Optional<Address> deadLetter, Map<String, String> options, boolean skip, OptionalInt limit) {
    static final BadRows FAIL = new BadRows(Optional.empty(), Map.of(), false, OptionalInt.empty());

    boolean tolerated() {
      return skip || deadLetter.isPresent();
    }

    int most() {
      return limit.orElse(1_000);
    }
  }

  /** Returns the job that writes this one's dead letters to a connector. */
  Job ofLetters(Address address) {
    End<Sink> to = End.ofSink(address, badRows.options());
    Endpoints ends = new Endpoints(endpoints.source(), to.shown());
    End.Started<Sink> letters = to.start(ends::writing);
    boolean appends = letters.first.capabilities().modes().contains(WriteMode.APPEND);
    Writing adding =
        new Writing(
            Optional.empty(),
            Optional.of(appends ? WriteMode.APPEND : WriteMode.UPSERT),
            appends ? List.of() : List.of("id"),
            Optional.empty(),
            Optional.empty(),
            false,
            false);
    return new Job(
        name + " (dead letters)",
        true,
        ends,
        sources,
        letters,
        reading.as(checkpointed() ? ReadMode.INCREMENTAL : ReadMode.FULL),
        adding,
        Tuning.DEFAULT,
        routing,
        BadRows.FAIL,
        retryFor,
        state);
  }

  Job with(ReadMode mode, BadRows other) {
    return new Job(
        name,
        named,
        endpoints,
        sources,
        sinks,
        reading.as(mode),
        writing,
        tuning,
        routing,
        other,
        retryFor,
        state);
  }

  /**
   * A value is not there to keep in a row that moves to another table, or follows a rejected one.
   */
  boolean keepsUnsentIn(Capabilities sink) {
    return sink.has(Capabilities.Feature.KEEPS_UNSENT_VALUES)
        && writing.routingColumns().isEmpty()
        && !badRows.tolerated();
  }

  boolean checkpointed() {
    return reading.mode() != ReadMode.FULL;
  }

  boolean captures() {
    return reading.mode() == ReadMode.CDC;
  }

  /** Whether captured changes are appended as rows, not applied. */
  boolean keepsHistory() {
    return captures() && writing.mode().equals(Optional.of(WriteMode.APPEND));
  }

  Duration retryBudget() {
    return retryFor.orElse(reading.follow() ? RETRY_FOR_WHEN_FOLLOWING : RETRY_FOR);
  }

  /** Refuses settings that contradict each other, or that would do nothing. */
  void check() {
    String incremental = "--read incremental";
    String resuming = incremental + " or cdc";
    boolean polls = reading.mode() == ReadMode.INCREMENTAL;
    needs(!reading.cursors().isEmpty(), "--cursor", polls, incremental);
    needs(reading.follow(), "--follow", checkpointed(), resuming);
    needs(reading.commitRows().isPresent(), "--commit-rows", checkpointed(), resuming);
    needs(writing.deletedColumn().isPresent(), "--deleted-column", polls, incremental);
    needs(
        reading.pollInterval().isPresent(),
        "--poll-interval",
        polls && reading.follow(),
        incremental + " and --follow");
    needs(reading.follow(), "--follow", sources.renewable, "an address or a Supplier to read");
    needs(writing.resync(), "--resync", captures(), "--read cdc");
    if (captures()) {
      checkCapture();
    } else {
      needs(
          writing.mode().equals(Optional.of(WriteMode.REPLACE)),
          "--write replace",
          !checkpointed(),
          "--read full");
      checkWriting();
    }
    checkBadRows();
    if (polls) {
      resumable(sources.first);
    }
  }

  private void checkCapture() {
    WriteMode mode = writing.mode().orElse(WriteMode.MERGE);
    needs(mode != WriteMode.MERGE, "--read cdc", keepsHistory(), "--write merge or append");
    needs(reading.selection().query().isPresent(), "--query", false, "--read full or incremental");
    needs(
        writing.versionColumn().isPresent(),
        "--version-column",
        false,
        "--read full or incremental, as the log settles the order");
    needs(writing.softDelete(), "--soft-delete", !keepsHistory(), "--write merge");
    needs(
        true,
        "--read cdc",
        sources.renewable && sinks.renewable,
        "addresses or Suppliers at both ends");
    feed(sources.first);
  }

  void checkBadRows() {
    needs(
        badRows.limit().isPresent(),
        "--max-rejected",
        badRows.tolerated(),
        "--dead-letter or --skip-bad-rows");
    needs(
        badRows.skip(),
        "--skip-bad-rows",
        badRows.deadLetter().isEmpty(),
        "a run without --dead-letter");
    Optional<Address> connector =
        badRows.deadLetter().filter(address -> !LetterFile.serves(address));
    needs(
        !badRows.options().isEmpty(),
        "--dead-letter-option",
        connector.isPresent(),
        "--dead-letter with the address of a connector");
    connector.ifPresent(address -> ofLetters(address).sinks().first.close());
  }

  void checkWriting() {
    WriteMode mode = writing.mode().orElse(null);

    boolean keyed = mode == null ? checkpointed() : mode.needsKey();
    needs(
        writing.versionColumn().isPresent(), "--version-column", keyed, "--write upsert or merge");
    boolean marks = writing.deletedColumn().isPresent();
    needs(marks, "--deleted-column", keyed && mode != WriteMode.DELETE, "--write upsert or merge");
    needs(
        writing.softDelete(),
        "--soft-delete",
        marks || mode == WriteMode.MERGE || mode == WriteMode.DELETE,
        "--deleted-column, or --write merge or delete");
  }

  ChangeFeed feed(Source source) {
    if (source instanceof StreamingSource streaming) {
      return streaming.feed(name);
    }
    throw endpoints.reading(
        new OutfallException(ErrorCode.USAGE, "it has no log of changes to capture")
            .hint("Use --read full or --read incremental."));
  }

  ResumableSource resumable(Source source) {
    if (source instanceof ResumableSource resumable) {
      return resumable;
    }
    throw endpoints.reading(
        new OutfallException(ErrorCode.USAGE, "it cannot go on from a checkpoint")
            .hint("Use --read full."));
  }

  private static void needs(boolean given, String flag, boolean met, String what) {
    if (given && !met) {
      throw new OutfallException(ErrorCode.USAGE, "it needs " + what).during("use " + flag);
    }
  }
}
