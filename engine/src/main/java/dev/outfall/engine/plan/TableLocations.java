package dev.outfall.engine.plan;

import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.error.Errors;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.apache.arrow.vector.types.pojo.Field;
import org.jspecify.annotations.Nullable;

/** Finds where each table lands in one destination, and refuses what could destroy data. */
public final class TableLocations {
  private final Function<TableName, Optional<TableLookup.Entry>> tables;
  private final Function<String, Optional<TableName>> readers;
  private final Map<String, TableName> written = new HashMap<>();

  private TableLocations(
      Function<TableName, Optional<TableLookup.Entry>> tables,
      Function<String, Optional<TableName>> readers) {
    this.tables = tables;
    this.readers = readers;
  }

  /** Asks a sink that is open. */
  static TableLocations in(Sink sink, Function<String, Optional<TableName>> readers) {
    return new TableLocations(name -> lookUp(sink, name), readers);
  }

  /** Compares only names, ignoring case, since a dry run opens no sink. */
  public static TableLocations byName() {
    return new TableLocations(
        name ->
            Optional.of(new TableLookup.Entry(name.toString().toLowerCase(Locale.ROOT), List.of())),
        location -> Optional.empty());
  }

  /** Returns what gives the table, among these, that reads a location. */
  static Function<String, Optional<TableName>> readersAmong(List<SourceTable> tables) {
    Map<String, TableName> read = new HashMap<>();
    tables.forEach(t -> t.location().ifPresent(place -> read.put(place, t.resource().name())));
    List<SourceTable> spread = tables.stream().filter(t -> t.location().isEmpty()).toList();
    return location ->
        read.containsKey(location)
            ? Optional.of(read.get(location))
            : spread.stream()
                .filter(t -> t.reads(location))
                .map(t -> t.resource().name())
                .findFirst();
  }

  /** Returns the columns that a table has there, if it exists. */
  List<Field> place(TableName name, TableName destination, boolean hasCheckpoint) {
    Optional<TableLookup.Entry> entry = tables.apply(destination);
    refuseReserved(destination);
    claim(name, destination, entry);
    if (hasCheckpoint && entry.filter(found -> found.fields().isEmpty()).isPresent()) {
      throw Resume.misfit(name, "the table " + destination + " has a checkpoint, but was dropped");
    }
    return entry.map(TableLookup.Entry::fields).orElse(List.of());
  }

  /**
   * Refuses only a clash with another table. A name that the sink does not take clashes with none.
   */
  void reserve(TableName name, TableName destination) {
    try {
      claim(name, destination, tables.apply(destination));
    } catch (OutfallException e) {
      Errors.requireBadRow(e);
    }
  }

  private void claim(TableName name, TableName destination, Optional<TableLookup.Entry> entry) {
    String location = locationOf(entry, destination);
    refuseRead(readers.apply(location));
    refuseClash(name, destination, written.put(location, name));
  }

  public static Optional<TableLookup.Entry> lookUp(Sink sink, TableName destination) {
    return sink instanceof TableLookup lookup
        ? Optional.of(lookup.lookUp(destination))
        : Optional.empty();
  }

  public static String locationOf(Optional<TableLookup.Entry> entry, TableName destination) {
    return entry.map(TableLookup.Entry::location).orElse(destination.qualified());
  }

  public static void refuseReserved(TableName destination) {
    if (!Selection.isData(destination)) {
      throw Errors.usage("names that begin with _outfall are reserved")
          .hint("Choose another with --into.");
    }
  }

  public static void refuseRead(Optional<TableName> read) {
    if (read.isPresent()) {
      throw Errors.conflict("its destination is " + read.get() + ", which this run also reads")
          .hint("Choose another destination, or another table with --into.");
    }
  }

  public static void refuseClash(TableName name, TableName destination, @Nullable TableName other) {
    if (other != null) {
      throw Errors.conflict(other + " and " + name + " would both land in " + destination)
          .hint("Pick one with --table, or keep them apart with {_table} or {_schema} in --into.");
    }
  }
}
