package dev.outfall.engine.checkpoint;

import dev.outfall.api.Checkpoint;
import dev.outfall.api.Stored;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Progress;
import java.io.DataOutputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One item of the engine's own state. A checkpoint stores each as a list of words, beside the
 * tables' positions and under a name that no table can have. An empty item is not stored.
 */
public record StateKey<T>(
    TableName storedAs, Function<List<String>, T> decode, Function<T, List<String>> encode) {
  private static final int VERSION = 1;

  /** Counts the commits of an incremental read, whose positions the engine cannot order. */
  public static final StateKey<Long> ROUND =
      new StateKey<>(
          TableName.of("_outfall_round"),
          words -> words.stream().mapToLong(Long::parseLong).sum(),
          round -> round == 0 ? List.of() : List.of(round.toString()));

  /** Why each destination was dropped, by its key. */
  public static final StateKey<Map<String, String>> DROPPED = map("_outfall_dropped");

  /** Why each new table is held back, by its name. */
  public static final StateKey<Map<String, String>> HELD_BACK = map("_outfall_held_back");

  /** An incremental read's tables, which have no position before their turn and after a reset. */
  public static final StateKey<List<String>> ADMITTED = list("_outfall_admitted");

  /** The table of each column that was ever hidden, since an older copy of it may turn up later. */
  public static final StateKey<Map<String, String>> HIDDEN = map("_outfall_hidden");

  /** How many rows each table holds at least, by its name, or by that and where it is routed. */
  public static final StateKey<Map<String, String>> ROWS = map("_outfall_rows");

  /** A hash of the type of each column that a captured table has lost, by the names of the two. */
  public static final StateKey<Map<String, String>> LOST_COLUMNS = map("_outfall_lost_columns");

  /** The fingerprints of the dead letters whose rows the checkpoint has not passed. */
  public static final StateKey<List<String>> LETTERS_AHEAD = list("_outfall_letters_ahead");

  /** The versions at which the latest keys were deleted. */
  public static final StateKey<List<String>> DELETED = list("_outfall_deleted");

  /** The ids of the dead letters that a replay has applied. */
  public static final StateKey<List<String>> REPLAYED = list("_outfall_replayed");

  public static StateKey<List<String>> list(String name) {
    return new StateKey<>(TableName.of(name), words -> words, words -> words);
  }

  public T in(Optional<Progress> progress) {
    return in(progress.map(Progress::checkpoint).orElse(Checkpoint.START));
  }

  public T in(Checkpoint checkpoint) {
    return read(Optional.ofNullable(checkpoint.positions().get(storedAs)));
  }

  /** Returns the checkpoint with this item set. */
  public Checkpoint set(Checkpoint checkpoint, T value) {
    Map<TableName, VersionedBytes> all = new HashMap<>(checkpoint.positions());
    all.remove(storedAs);
    write(value).ifPresent(stored -> all.put(storedAs, stored));
    return new Checkpoint(all);
  }

  public T read(Optional<VersionedBytes> stored) {
    return decode.apply(
        stored
            .map(bytes -> bytes.read(VERSION, in -> Stored.readList(in, from -> from.readUTF())))
            .orElse(List.of()));
  }

  public Optional<VersionedBytes> write(T value) {
    List<String> words = encode.apply(value);
    return words.isEmpty()
        ? Optional.empty()
        : Optional.of(
            VersionedBytes.write(
                VERSION, out -> Stored.writeList(out, words, DataOutputStream::writeUTF)));
  }

  public static <T> List<T> paired(List<String> words, BiFunction<String, String, T> join) {
    return IntStream.range(0, words.size() / 2)
        .mapToObj(i -> join.apply(words.get(2 * i), words.get(2 * i + 1)))
        .toList();
  }

  private static StateKey<Map<String, String>> map(String name) {
    return new StateKey<>(
        TableName.of(name),
        words -> {
          Map<String, String> map = new TreeMap<>();
          paired(words, Map::entry).forEach(pair -> map.put(pair.getKey(), pair.getValue()));
          return map;
        },
        map ->
            map.entrySet().stream()
                .flatMap(pair -> Stream.of(pair.getKey(), pair.getValue()))
                .toList());
  }
}
