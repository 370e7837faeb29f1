package dev.outfall.engine.job;

import dev.outfall.api.TableName;
import dev.outfall.api.source.Selection;
import dev.outfall.engine.mask.Masks;
import dev.outfall.engine.value.Mask;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * How each table of a job is read, transformed and written.
 *
 * @param general for the tables that no override matches
 */
public record TableRules(
    ReadStrategy mode,
    TableOptions general,
    List<ForTables> overrides,
    Optional<Mask> mask,
    Optional<Masks> masks) {

  public TableRules(
      ReadStrategy mode, TableOptions general, List<ForTables> overrides, Optional<Mask> mask) {
    this(mode, general, overrides, mask, mask.map(Masks::new));
  }

  /**
   * The options of the tables that match one pattern.
   *
   * @param options with the general ones worked in
   * @param only the transforms that are theirs alone
   * @param idle whether this run was narrowed to other tables, so that it may match none
   */
  public record ForTables(
      Selection tables, TableOptions options, TransformSpec only, boolean idle) {}

  /** The first pattern that matches counts, and what the others hide stays hidden. */
  public TableOptions of(TableName table) {
    List<ForTables> matching =
        overrides.stream().filter(own -> own.tables().covers(table)).toList();
    TableOptions own = matching.isEmpty() ? general : matching.get(0).options();
    for (int i = 1; i < matching.size(); i++) {
      own = own.with(matching.get(i).only().masksAndExclusions());
    }
    return own;
  }

  public Stream<TableOptions> all() {
    return Stream.concat(Stream.of(general), overrides.stream().map(ForTables::options));
  }

  /** Returns what tells one secret of the masks from another without showing it. It is stored. */
  public String secretNote() {
    return mask.flatMap(own -> Mask.NOTE.of(own.field("", true))).orElse("");
  }

  /** Whether captured changes are appended as rows, not applied. */
  public boolean keepsHistory() {
    return mode.keepsHistory(general);
  }
}
