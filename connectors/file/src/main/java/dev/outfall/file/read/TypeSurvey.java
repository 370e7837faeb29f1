package dev.outfall.file.read;

import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.file.io.Pipe;
import dev.outfall.file.io.StoredFile;
import dev.outfall.file.options.FileOptions;
import dev.outfall.file.options.Format;
import dev.outfall.formats.inference.ColumnProfile;
import dev.outfall.formats.notation.Shorthand;
import dev.outfall.formats.notation.ValueConventions;
import dev.outfall.formats.rows.InputPieces;
import dev.outfall.formats.rows.RowReader;
import dev.outfall.formats.text.Row;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.apache.arrow.vector.types.pojo.Field;

/** The first pass: over all of each file, over a sample of them, or over the start of a pipe. */
public final class TypeSurvey {
  public static final int SAMPLE_ROWS = 10_000;
  private static final int SAMPLE_BYTES = 4 << 20;
  // What is seen of each further file, once the sample is full.
  private static final int LEAST_ROWS = 100;

  /**
   * An input, and how many of its rows were seen.
   *
   * @param estimate how many it has in all
   * @param innerRecords the path to a list of objects in its first row
   */
  record Seen(
      RowInput input, long rows, long estimate, long lastLine, Optional<String> innerRecords) {}

  private final ValueConventions conventions;
  private final ReadSettings reading;
  private final Map<String, ColumnProfile> profiles = new LinkedHashMap<>();
  private final List<Seen> seen = new ArrayList<>();
  private final Map<String, Shorthand> currencies = new HashMap<>();
  private final Set<String> placeholders = new HashSet<>();
  private final Set<String> named = new HashSet<>();
  private final UnitsRow units;
  private Optional<String> innerRecords = Optional.empty();
  private long lastLine;
  private String firstWords = "";
  private Set<String> firstNames = Set.of();
  private boolean namesDiffer;
  private boolean europeanLayout;
  private boolean complete = true;
  private boolean sample;
  private long earlierRows;
  private long bytes;
  private long rows;
  private double share;

  TypeSurvey(List<RowInput> inputs, ReadSettings reading) {
    this.reading = reading;
    conventions = FileOptions.conventions(reading.options(), inputs.get(0).format());
    units = new UnitsRow(conventions);
    for (Field declared : FileOptions.declaredTypes(reading.options()).values()) {
      if (TypedColumn.isNumeric(ColumnType.of(declared))) {
        currencies.put(declared.getName(), Shorthand.currency());
      }
    }
    for (RowInput input : inputs) {
      input.read(reader -> look(input, reader));
      seen.add(new Seen(input, rows, Math.round((double) rows / share), lastLine, innerRecords));
      earlierRows += rows;
    }
    profiles.forEach((name, profile) -> profile.follow(reading.historyOf(name).notations()));
    placeholders.removeAll(named);
  }

  /** Returns the names that are columns only if they hold a value. */
  Set<String> placeholders() {
    return placeholders;
  }

  UnitsRow units() {
    return units;
  }

  /** Returns what drops the currency sign of a column that the user has declared as numbers. */
  Shorthand currencyOf(String column) {
    return currencies.getOrDefault(column, Shorthand.NONE);
  }

  private ColumnProfile newProfile(String column) {
    return new ColumnProfile(conventions, currencyOf(column));
  }

  ValueConventions conventions() {
    return conventions;
  }

  /** Returns the columns in order of first appearance. */
  Map<String, ColumnProfile> profiles() {
    return profiles;
  }

  List<Seen> inputs() {
    return seen;
  }

  boolean isComplete() {
    return complete;
  }

  /** Whether files have rows that were not seen. */
  boolean isSample() {
    return sample;
  }

  boolean suggestsDecimalCommas() {
    return europeanLayout || profiles.values().stream().anyMatch(ColumnProfile::hasDecimalComma);
  }

  private void look(RowInput input, RowReader reader) throws IOException {
    rows = 0;
    share = 1;
    innerRecords = Optional.empty();
    europeanLayout |= reader.suggestsDecimalCommas();
    Look look = new Look(input, profiles);
    look.addColumns(reader);
    if (input.bytes() instanceof StoredFile file) {
      lookAtFile(file, look, reader);
    } else if (input.bytes() instanceof Pipe pipe) {
      try {
        for (; rows < Pipe.SAMPLE_ROWS && lookAtRow(look, reader); rows++) {
          pipe.letSampleEnd(true);
        }
        complete = rows < Pipe.SAMPLE_ROWS;
      } catch (Pipe.SampleEnd e) {
        complete = false;
      }
      pipe.letSampleEnd(false);
    }
    Set<String> own = new HashSet<>(reader.names());
    own.removeAll(reader.placeholders());
    placeholders.addAll(reader.placeholders());
    if (!input.isJson()) {
      requireHeader(own);
      named.addAll(own);
      compareNames(input, own);
    }
  }

  private void lookAtFile(StoredFile file, Look look, RowReader reader) throws IOException {
    long own = 0;
    while (rows == 0 || wantsMore(own)) {
      if (!lookAtRow(look, reader)) {
        return;
      }
      rows++;
      own += reader.row().size();
      bytes += reader.row().size();
    }
    if (reading.onSample()) {
      complete = false;
      sample = true;
      share = file.shareRead();
      return;
    }
    Optional<InputPieces> rest = reading.threads() > 1 ? reader.rest() : Optional.empty();
    if (rest.isPresent()) {
      rest.get().run(reading.threads(), () -> new Share(look.input), look.input::warn);
    }
    while (rest.isEmpty() && lookAtRow(look, reader)) {
      rows++;
    }
  }

  private boolean lookAtRow(Look look, RowReader reader) throws IOException {
    if (!look.atRow(reader)) {
      return false;
    }
    lastLine = look.lastLine;
    if (rows == 0) {
      innerRecords = reader.innerRecords();
    }
    if (seen.isEmpty() && !look.input.isJson()) {
      units.see(reader.row(), reader.names());
    }
    return true;
  }

  private boolean wantsMore(long ownBytes) {
    if (!reading.onSample()) {
      return rows < SAMPLE_ROWS && ownBytes < SAMPLE_BYTES;
    }
    return (earlierRows + rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES)
        || (rows < LEAST_ROWS && ownBytes < SAMPLE_BYTES);
  }

  /** A log that was truncated and a file that was split go on without their header. */
  private void requireHeader(Set<String> names) {
    Set<String> earlier = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    earlier.addAll(named);
    earlier.addAll(reading.history().keySet());
    Set<String> declared = FileOptions.declaredTypes(reading.options()).keySet();
    if (reading.readsBack()
        || names.isEmpty()
        || earlier.isEmpty()
        || names.stream().anyMatch(name -> earlier.contains(name) || declared.contains(name))) {
      return;
    }
    throw new OutfallException(
            ErrorCode.BAD_INPUT, "its header names no column of earlier files, so it may be a row")
        .hint(
            "If it is a row, put the header above it, or read files that have none with the option"
                + " header=false. If it is a header, read the file as another table,"
                + " or name one of its columns in the option types.");
  }

  /** A folder's numbered files are one table, but 2024_orders and 2024_customers are not. */
  private void refuseOtherTable(RowInput input, Set<String> names) {
    String words = wordsAfterNumber(input);
    Set<String> declared = FileOptions.declaredTypes(reading.options()).keySet();
    if (!words.isEmpty()
        && !firstWords.isEmpty()
        && !words.equals(firstWords)
        && !names.containsAll(firstNames)
        && !firstNames.containsAll(names)
        && names.stream()
            .noneMatch(name -> declared.contains(name) && !firstNames.contains(name))) {
      throw new OutfallException(
              ErrorCode.BAD_INPUT,
              "its name and its columns are unlike those of the table's other files")
          .hint(
              "If it is another table, read each with a glob, such as '*%s*'. If not, name one of its own columns in the option types."
                  .formatted(words));
    }
  }

  private static String wordsAfterNumber(RowInput input) {
    String stem = Format.stem(input.name().substring(input.name().lastIndexOf('/') + 1));
    return stem.matches("(?s)\\d.*") ? stem.replaceAll("^\\P{L}++|(?<=\\p{L})\\P{L}++$", "") : "";
  }

  private void compareNames(RowInput input, Set<String> names) {
    if (firstNames.isEmpty()) {
      firstNames = names;
      firstWords = wordsAfterNumber(input);
      return;
    }
    refuseOtherTable(input, names);
    if (!namesDiffer && !names.isEmpty() && !names.equals(firstNames)) {
      namesDiffer = true;
      String odd =
          profiles.keySet().stream()
              .filter(name -> names.contains(name) != firstNames.contains(name))
              .findFirst()
              .orElse("");
      input.warn(
          "the columns differ from those of earlier files: %s is %s. A missing column is NULL."
              .formatted(Row.show(odd), names.contains(odd) ? "new" : "missing"));
    }
  }

  /** Adds the rows of one reader to some profiles. */
  private final class Look {
    final RowInput input;
    final Map<String, ColumnProfile> byName;
    private final List<ColumnProfile> byCell = new ArrayList<>();
    long lastLine;

    Look(RowInput input, Map<String, ColumnProfile> byName) {
      this.input = input;
      this.byName = byName;
    }

    boolean atRow(RowReader reader) throws IOException {
      if (!reader.next()) {
        return false;
      }
      Row row = reader.row();
      lastLine = row.line();
      if (row.width() > byCell.size()) {
        addColumns(reader);
      }
      for (int cell = 0; cell < row.width(); cell++) {
        byCell.get(cell).add(row, cell, input.name());
      }
      return true;
    }

    void addColumns(RowReader reader) {
      for (String name : reader.names().subList(byCell.size(), reader.names().size())) {
        byCell.add(byName.computeIfAbsent(name, TypeSurvey.this::newProfile));
      }
      if (byName.size() > Row.MAX_CELLS) {
        throw reader.row().tooWide();
      }
    }
  }

  /** Looks at pieces on another thread, and adds each in its turn. */
  private final class Share implements InputPieces.Worker {
    private final RowInput input;
    private final Map<String, ColumnProfile> own = new LinkedHashMap<>();
    private long count;
    private long last;

    Share(RowInput input) {
      this.input = input;
    }

    @Override
    public void start(RowReader reader) throws IOException {
      own.clear();
      Look look = new Look(input, own);
      count = 0;
      while (look.atRow(reader)) {
        count++;
      }
      last = look.lastLine;
    }

    @Override
    public void finish(RowReader reader) {
      rows += count;
      lastLine = Math.max(lastLine, last);
      own.forEach(
          (name, later) ->
              profiles.computeIfAbsent(name, TypeSurvey.this::newProfile).merge(later));
      if (profiles.size() > Row.MAX_CELLS) {
        throw reader.row().tooWide();
      }
    }
  }
}
