package dev.outfall.file.poll;

import static java.util.Objects.requireNonNull;

import dev.outfall.file.io.TextScan;
import dev.outfall.file.options.RotatedNames;
import dev.outfall.storage.Entry;
import dev.outfall.storage.Storage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds, for the files of a poll, how far each was read under its present name or an earlier one.
 * It also finds the logs that were rotated to names outside the pattern.
 */
final class FileMatcher {
  // So much of the same content is no accident.
  private static final int TELLING_BYTES = 1024;
  private static final Duration CLOCK_SLACK = Duration.ofSeconds(2);

  /** What was read of a file, and under which name. */
  record Match(String name, FileProgress read) {}

  private final Storage storage;
  private final Function<Entry, FoundFile> outsider;
  private final Map<String, FileProgress> unclaimed;
  private final Map<String, FoundFile> files = new LinkedHashMap<>();
  private final Set<String> outside = new HashSet<>();
  private final Map<String, String> missed = new HashMap<>();
  private final Map<String, Match> matches = new HashMap<>();
  private final List<FoundFile> moved = new ArrayList<>();
  private final List<FoundFile> busy = new ArrayList<>();

  /** The function takes a file that lies beside those of the pattern. */
  FileMatcher(
      Map<String, FileProgress> read, Storage storage, Function<Entry, FoundFile> outsider) {
    this.storage = storage;
    this.outsider = outsider;
    unclaimed = new TreeMap<>(read);
  }

  /**
   * Matches files.
   *
   * @param origin the pattern, which may be one file's name
   * @param eager whether every file that is being written is looked at too
   */
  void match(List<FoundFile> listed, String origin, boolean eager) {
    listed.forEach(file -> files.put(file.name(), file));
    unclaimed.forEach(
        (name, read) -> {
          if (read.text().writer() == FileProgress.Writer.ROTATED && !files.containsKey(name)) {
            storage.find(name).ifPresent(this::addOutsider);
          }
        });
    for (FoundFile file : List.copyOf(files.values())) {
      file.bytes().checkCancellation();
      FileProgress own = unclaimed.get(file.name());
      if (own != null
          && !matches.containsKey(file.name())
          && (file.isUnchangedSince(own) || file.beginsAs(own) || file.hasBytesOf(own))) {
        claim(rotatedFrom(file, own).orElse(file), file.name());
      }
    }
    List<String> lost =
        unclaimed.entrySet().stream()
            .filter(
                read ->
                    files.containsKey(read.getKey())
                        || read.getKey().equals(origin)
                        || isLive(read.getValue().text().writer()))
            .map(Map.Entry::getKey)
            .toList();
    matchRenamed(
        unmatched().stream()
            .filter(
                file ->
                    eager
                        || file.isSettled()
                        || lost.stream().anyMatch(name -> RotatedNames.areKin(name, file.name())))
            .toList());
    lost.forEach(this::searchBeside);
    findMissed(Stream.concat(listed.stream().map(FoundFile::name), Stream.of(origin)).distinct());
  }

  /** Returns the files to read: those of the pattern, and rotated ones that belong to them. */
  List<FoundFile> files() {
    return files.values().stream()
        .filter(
            file ->
                !outside.contains(file.name())
                    || matches.containsKey(file.name())
                    || wasMissed(file))
        .toList();
  }

  Optional<Match> matchOf(FoundFile file) {
    return Optional.ofNullable(matches.get(file.name()));
  }

  /** Whether a log came and was rotated between two polls. */
  boolean wasMissed(FoundFile file) {
    return missed.containsKey(file.name()) && !matches.containsKey(file.name());
  }

  /**
   * Returns files that are being rotated or compressed. Until that is done, nothing can be told.
   */
  List<FoundFile> busy() {
    return busy;
  }

  /** Returns the name under which a file was written. */
  String liveNameOf(FoundFile file) {
    return missed.getOrDefault(file.name(), file.name());
  }

  Optional<FoundFile> find(String name) {
    return Optional.ofNullable(files.get(name));
  }

  /** Returns the files that hold what was read under a name, in the last poll or an earlier one. */
  List<FoundFile> movedFrom(String name) {
    return moved.stream()
        .filter(
            file ->
                requireNonNull(matches.get(file.name())).name.equals(name)
                    || RotatedNames.isRotationOf(file.name(), name))
        .toList();
  }

  private List<FoundFile> unmatched() {
    return files.values().stream().filter(file -> !matches.containsKey(file.name())).toList();
  }

  private void matchRenamed(List<FoundFile> candidates) {
    if (candidates.isEmpty() || unclaimed.isEmpty()) {
      return;
    }
    Map<TextScan.Start, List<String>> byStart = new HashMap<>();
    Map<Long, List<String>> bySize = new HashMap<>();
    unclaimed.forEach(
        (name, read) -> {
          byStart.computeIfAbsent(FoundFile.startOf(read), key -> new ArrayList<>()).add(name);
          if (read.lines().isEmpty()) {
            bySize.computeIfAbsent(read.stamp().size(), key -> new ArrayList<>()).add(name);
          }
        });
    for (FoundFile file : candidates) {
      Stream<String> begun =
          file.text().stream()
              .flatMap(text -> text.knownStarts().stream())
              .sorted(Comparator.comparingLong(start -> -start.length()))
              .flatMap(start -> byStart.getOrDefault(start, List.of()).stream())
              .filter(name -> wasRenamed(name, file));
      Stream<String> equal =
          bySize.getOrDefault(file.bytes().size(), List.of()).stream()
              .filter(
                  name ->
                      wasRenamed(name, file)
                          && file.hasBytesOf(requireNonNull(unclaimed.get(name))));
      Stream.concat(begun, equal).findFirst().ifPresent(name -> claim(file, name));
    }
  }

  /** Two files may well hold the same few rows, so the same content alone proves no rename. */
  private boolean wasRenamed(String name, FoundFile file) {
    FileProgress read = unclaimed.get(name);
    if (read == null) {
      return false;
    }
    FileProgress.Lines text = read.text();
    Instant before = read.stamp().modified();
    Instant now = file.bytes().stamp().modified();
    boolean grown = file.text().filter(scan -> scan.length() > text.length()).isPresent();
    boolean telling = text.length() >= TELLING_BYTES;
    return before.equals(now)
        || files.containsKey(name)
        || RotatedNames.isRotationOf(file.name(), name)
        || (FileProgress.isRetired(name)
            && RotatedNames.areKin(name.substring(0, name.lastIndexOf('#')), file.name()))
        || (text.writer() != FileProgress.Writer.DONE && RotatedNames.areKin(name, file.name()))
        || (grown && (telling || (text.inode() != 0 && text.inode() == file.bytes().inode())))
        || (file.bytes().isObject() && telling);
  }

  /**
   * A new log may begin with all that was read of the old one, which is then known by its inode. An
   * export that repeats the whole of the last one is no new log.
   */
  private Optional<FoundFile> rotatedFrom(FoundFile file, FileProgress read) {
    int inode = read.text().inode();
    if (inode == 0 || file.isUnchangedSince(read) || file.bytes().inode() == inode) {
      return Optional.empty();
    }
    try (Stream<Entry> entries = storage.list(RotatedNames.prefix(file.name()))) {
      return entries
          .filter(entry -> !entry.isFolder() && !matches.containsKey(entry.path()))
          .filter(entry -> RotatedNames.isRotationOf(entry.path(), file.name()))
          .map(this::addOutsider)
          .filter(old -> old.bytes().inode() == inode && old.beginsAs(read))
          .filter(old -> RotatedNames.isLog(file.name()) || !file.beginsWithAllOf(old))
          .findFirst();
    }
  }

  /** Looks for a log that has left its name. */
  private void searchBeside(String name) {
    FileProgress read = unclaimed.get(name);
    if (read != null) {
      boolean rotated = read.text().writer() == FileProgress.Writer.ROTATED;
      unknownBeside(
          name,
          read.stamp().modified().minus(CLOCK_SLACK),
          path ->
              rotated ? RotatedNames.areKin(path, name) : RotatedNames.isRotationOf(path, name));
    }
  }

  /** Finds the generations of a log that are newer than one that was read, and are unknown. */
  private void findMissed(Stream<String> names) {
    Map<String, Map<String, Instant>> generations = new HashMap<>();
    BiConsumer<String, Match> note =
        (name, match) -> {
          if (match.read.text().writer() == FileProgress.Writer.ROTATED
              || (!name.equals(match.name) && RotatedNames.isRotationOf(name, match.name))) {
            generations
                .computeIfAbsent(RotatedNames.withoutNumbers(name), key -> new HashMap<>())
                .put(name, match.read.stamp().modified());
          }
        };
    matches.forEach(note);
    unclaimed.forEach((name, read) -> note.accept(name, new Match(name, read)));
    for (String live : generations.isEmpty() ? List.<String>of() : names.toList()) {
      Map<String, Instant> known =
          generations.getOrDefault(RotatedNames.withoutNumbers(live), Map.of());
      Optional<Instant> oldest =
          known.entrySet().stream()
              .filter(
                  each ->
                      !known.containsKey(live) && RotatedNames.isRotationOf(each.getKey(), live))
              .map(Map.Entry::getValue)
              .min(Comparator.naturalOrder());
      List<FoundFile> unknown =
          oldest
              .map(
                  since ->
                      unknownBeside(live, since, path -> RotatedNames.isRotationOf(path, live)))
              .orElse(List.of());
      unknown.forEach(file -> missed.put(file.name(), live));
      // Rotated during this poll, one file would be read under two names.
      Optional.ofNullable(files.get(live))
          .filter(file -> !unknown.isEmpty() && file.isReplaced())
          .ifPresent(busy::add);
    }
  }

  /** Matches the files of some names that lie beside one, and returns those that stay unknown. */
  private List<FoundFile> unknownBeside(String name, Instant since, Predicate<String> named) {
    List<FoundFile> beside;
    try (Stream<Entry> entries = storage.list(RotatedNames.prefix(name))) {
      beside =
          entries
              .filter(entry -> !entry.isFolder() && !entry.modified().isBefore(since))
              .filter(entry -> !matches.containsKey(entry.path()) && named.test(entry.path()))
              .map(this::addOutsider)
              .toList();
    }
    matchRenamed(beside);
    List<FoundFile> unknown =
        beside.stream().filter(file -> !matches.containsKey(file.name())).toList();
    unknown.stream().filter(file -> !file.isSettled() && file.text().isEmpty()).forEach(busy::add);
    return unknown;
  }

  private FoundFile addOutsider(Entry entry) {
    return files.computeIfAbsent(
        entry.path(),
        name -> {
          outside.add(name);
          return outsider.apply(entry);
        });
  }

  private void claim(FoundFile file, String name) {
    FileProgress read = requireNonNull(unclaimed.remove(name));
    matches.put(file.name(), new Match(name, read));
    if (!name.equals(file.name()) || read.text().writer() == FileProgress.Writer.ROTATED) {
      moved.add(file);
    }
  }

  private static boolean isLive(FileProgress.Writer writer) {
    return writer == FileProgress.Writer.BUSY || writer == FileProgress.Writer.LOGGING;
  }
}
