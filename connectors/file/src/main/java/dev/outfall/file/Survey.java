package dev.outfall.file;

import dev.outfall.formats.text.ColumnProfile;
import dev.outfall.formats.text.Conventions;
import dev.outfall.formats.text.Pieces;
import dev.outfall.formats.text.Row;
import dev.outfall.formats.text.RowReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The first pass: over all of each file, over a sample of them, or over the start of a pipe. */
final class Survey {
  static final int SAMPLE_ROWS = 10_000;
  private static final int SAMPLE_BYTES = 4 << 20;
  // What is seen of each further file, once the sample is full.
  private static final int LEAST_ROWS = 100;

  /**
   * An input, and how many of its rows were seen.
   *
   * @param estimate how many it has in all
   */
  record Seen(Input input, long rows, long estimate) {}

  private final Conventions conventions;
  private final Reading reading;
  private final Map<String, ColumnProfile> profiles = new LinkedHashMap<>();
  private final List<Seen> seen = new ArrayList<>();
  private Set<String> firstNames = Set.of();
  private boolean namesDiffer;
  private boolean europeanLayout;
  private boolean complete = true;
  private boolean sample;
  private long earlierRows;
  private long bytes;
  private long rows;
  private double share;

  Survey(List<Input> inputs, Reading reading) {
    this.reading = reading;
    conventions = FileOptions.conventions(reading.options());
    for (Input input : inputs) {
      input.read(reader -> look(input, reader));
      seen.add(new Seen(input, rows, Math.round((double) rows / share)));
      earlierRows += rows;
    }
  }

  Conventions conventions() {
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

  private void look(Input input, RowReader reader) throws IOException {
    rows = 0;
    share = 1;
    europeanLayout |= reader.suggestsDecimalCommas();
    Look look = new Look(input, profiles);
    look.addColumns(reader);
    if (input.bytes() instanceof StoredFile file) {
      lookAtFile(file, look, reader);
      compareNames(input, Set.copyOf(reader.names()));
    } else if (input.bytes() instanceof Pipe pipe) {
      try {
        for (; rows < Pipe.SAMPLE_ROWS && look.atRow(reader); rows++) {
          pipe.letSampleEnd(true);
        }
        complete = rows < Pipe.SAMPLE_ROWS;
      } catch (Pipe.SampleEnd e) {
        complete = false;
      }
      pipe.letSampleEnd(false);
    }
  }

  private void lookAtFile(StoredFile file, Look look, RowReader reader) throws IOException {
    long own = 0;
    while (rows == 0 || wantsMore(own)) {
      if (!look.atRow(reader)) {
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
    Optional<Pieces> rest = reading.threads() > 1 ? reader.rest() : Optional.empty();
    if (rest.isPresent()) {
      rest.get().run(reading.threads(), () -> new Share(look.input), look.input::warn);
    }
    while (rest.isEmpty() && look.atRow(reader)) {
      rows++;
    }
  }

  private boolean wantsMore(long ownBytes) {
    if (!reading.onSample()) {
      return rows < SAMPLE_ROWS && ownBytes < SAMPLE_BYTES;
    }
    return (earlierRows + rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES)
        || (rows < LEAST_ROWS && ownBytes < SAMPLE_BYTES);
  }

  private void compareNames(Input input, Set<String> names) {
    if (firstNames.isEmpty()) {
      firstNames = names;
    } else if (!input.isJson() && !namesDiffer && !names.isEmpty() && !names.equals(firstNames)) {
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
    final Input input;
    final Map<String, ColumnProfile> byName;
    private final List<ColumnProfile> byCell = new ArrayList<>();

    Look(Input input, Map<String, ColumnProfile> byName) {
      this.input = input;
      this.byName = byName;
    }

    boolean atRow(RowReader reader) throws IOException {
      if (!reader.next()) {
        return false;
      }
      Row row = reader.row();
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
        byCell.add(byName.computeIfAbsent(name, unused -> new ColumnProfile(conventions)));
      }
      if (byName.size() > Row.MAX_CELLS) {
        throw reader.row().tooWide();
      }
    }
  }

  /** Looks at pieces on another thread, and adds each in its turn. */
  private final class Share implements Pieces.Worker {
    private final Input input;
    private final Map<String, ColumnProfile> own = new LinkedHashMap<>();
    private long count;

    Share(Input input) {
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
    }

    @Override
    public void finish(RowReader reader) {
      rows += count;
      own.forEach(
          (name, later) ->
              profiles
                  .computeIfAbsent(name, unused -> new ColumnProfile(conventions))
                  .merge(later));
      if (profiles.size() > Row.MAX_CELLS) {
        throw reader.row().tooWide();
      }
    }
  }
}
