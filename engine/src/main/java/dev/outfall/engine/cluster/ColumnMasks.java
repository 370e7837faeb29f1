package dev.outfall.engine.cluster;

import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.engine.checkpoint.StateKey;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.Mask;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How a job masks the columns of its table. Under another mask or secret, a key would get a second
 * row, and equal values would no longer be equal.
 *
 * @param notes by column: what tells one mask and secret from another, or an empty text for none
 */
record ColumnMasks(String table, Map<String, String> notes, List<String> key)
    implements Serializable {
  static final ColumnMasks NONE = new ColumnMasks("", Map.of(), List.of());

  /** The masked columns and the key of each recent lineage. */
  static final StateKey<List<Written>> STORED =
      new StateKey<>(
          TableName.of("_outfall_masks"),
          words ->
              Stream.iterate(0, at -> at < words.size(), at -> at + 4)
                  .map(at -> words.subList(at, at + 4))
                  .map(own -> new Written(own.get(0), own.get(1), own.get(2), own.get(3)))
                  .toList(),
          all ->
              all.stream()
                  .flatMap(own -> Stream.of(own.lineage(), own.table(), own.column(), own.note()))
                  .toList());

  record Written(String lineage, String table, String column, String note) {}

  static ColumnMasks of(Resource rows) {
    Map<String, String> notes = new TreeMap<>();
    rows.fields().forEach(field -> notes.put(field.getName(), Mask.NOTE.of(field).orElse("")));
    return new ColumnMasks(rows.name().qualified(), notes, List.copyOf(rows.key()));
  }

  /** Refuses to go on where a lineage's new rows would not fit its earlier ones. */
  void refuseMisfit(String lineage, List<Written> earlier) {
    for (Written old : earlier) {
      if (old.lineage().equals(lineage)
          && old.table().equals(table)
          && !notes.getOrDefault(old.column(), old.note()).equals(old.note())) {
        String how =
            old.note().isEmpty()
                ? "not masked"
                : "masked in another way, or under another " + Mask.VARIABLE;
        throw Errors.conflict("the job's earlier rows of \"" + old.column() + "\" were " + how)
            .hint(
                "Set the option mask and %s as they were, or name a new table with the option into."
                    .formatted(Mask.VARIABLE));
      }
    }
  }

  /** Returns what to store after a commit of one lineage, for those that are still known. */
  List<Written> after(List<Written> earlier, String lineage, Set<String> known) {
    Stream<Written> own =
        notes.entrySet().stream()
            .filter(note -> !note.getValue().isEmpty() || key.contains(note.getKey()))
            .map(note -> new Written(lineage, table, note.getKey(), note.getValue()));
    return Stream.concat(earlier.stream().filter(old -> known.contains(old.lineage())), own)
        .distinct()
        .toList();
  }

  /** Refuses a misfit with what a runner has stored, and returns what it should store now. */
  Optional<VersionedBytes> holdTo(Optional<VersionedBytes> stored, String lineage) {
    List<Written> earlier = STORED.read(stored);
    refuseMisfit(lineage, earlier);
    Set<String> all = earlier.stream().map(Written::lineage).collect(Collectors.toSet());
    return STORED.write(after(earlier, lineage, all));
  }
}
