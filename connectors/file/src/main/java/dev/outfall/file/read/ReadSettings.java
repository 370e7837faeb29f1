package dev.outfall.file.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.file.io.Compression;
import dev.outfall.file.io.ExpansionLimit;
import dev.outfall.file.io.ReadErrors;
import dev.outfall.file.io.StoredFile;
import dev.outfall.file.options.Format;
import dev.outfall.formats.json.ColumnPaths;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * How the files of a table are read.
 *
 * @param onSample whether types may rest on a sample, as the run can start over
 * @param elsewhere whether a column that the files lack may be in their paths, or in earlier files
 * @param tolerant whether the run goes on after a bad row
 * @param readsBack whether Outfall wrote the files, so that nothing in them needs a guess
 * @param history by column, what earlier polls have learned
 */
public record ReadSettings(
    Options options,
    int threads,
    boolean onSample,
    Predicate<String> elsewhere,
    Consumer<String> warnings,
    boolean tolerant,
    boolean readsBack,
    Map<String, ColumnHistory> history) {

  /** Returns how to read files that Outfall wrote with these options. */
  static ReadSettings ofOwnFiles(Options options) {
    return new ReadSettings(options, 1, false, name -> false, warning -> {}, false, true, Map.of());
  }

  ReadSettings whole() {
    return new ReadSettings(
        options, threads, false, elsewhere, warnings, tolerant, readsBack, history);
  }

  ReadSettings lacking(Predicate<String> columns) {
    return new ReadSettings(
        options, threads, onSample, elsewhere.or(columns), warnings, tolerant, readsBack, history);
  }

  /** Returns how to read files that continue a table, whose columns they may lack. */
  public ReadSettings after(Map<String, ColumnHistory> earlier) {
    return new ReadSettings(
        options, threads, onSample, name -> true, warnings, tolerant, readsBack, earlier);
  }

  /** Returns how to look for the ends of rows, whatever is wrong with them. */
  public ReadSettings quietAndTolerant() {
    return new ReadSettings(
        options, threads, false, elsewhere, warning -> {}, true, readsBack, history);
  }

  boolean mayLack(String column) {
    return elsewhere.test(column);
  }

  ColumnHistory historyOf(String column) {
    return history.getOrDefault(column, ColumnHistory.NONE);
  }

  public ColumnPaths newPaths() {
    Map<String, String> paths = new HashMap<>();
    history.forEach((name, column) -> column.path().ifPresent(path -> paths.put(name, path)));
    return new ColumnPaths(paths);
  }

  /** Looks at some files and settles their columns, unless rows are needed and there are none. */
  Optional<TableContents> contentsOf(List<DataFile> files, boolean needsRows) {
    List<Format> formats = files.stream().map(file -> formatOf(file.bytes())).toList();
    for (int i = 1; i < files.size(); i++) {
      if (!formats.get(i).isLike(formats.get(0))) {
        throw new OutfallException(
                ErrorCode.USAGE,
                files.get(0).path() + " and " + files.get(i).path() + " differ in format")
            .hint("Read the files of one format with a glob, such as '*.csv'.");
      }
    }
    if (formats.get(0) == Format.PARQUET) {
      TableContents contents =
          ParquetContents.of(files.stream().map(DataFile::bytes).toList(), this);
      return Optional.of(contents).filter(found -> !needsRows || found.hasRows());
    }
    ColumnPaths paths = newPaths();
    List<RowInput> inputs =
        IntStream.range(0, files.size())
            .mapToObj(i -> RowInput.of(files.get(i), formats.get(i), this, paths))
            .toList();
    TypeSurvey survey = TextContents.survey(inputs, this);
    return needsRows && survey.inputs().stream().allMatch(seen -> seen.rows() == 0)
        ? Optional.empty()
        : Optional.of(TextContents.infer(survey, this, paths));
  }

  private Format formatOf(StoredFile file) {
    return Format.of(file.name(), options).orElseGet(() -> sniff(file));
  }

  private Format sniff(StoredFile file) {
    try (InputStream raw = new BufferedInputStream(file.open())) {
      raw.mark(Compression.PARQUET.length());
      if (new String(raw.readNBytes(Compression.PARQUET.length()), UTF_8)
          .equals(Compression.PARQUET)) {
        return Format.PARQUET;
      }
      raw.reset();
      Compression.unpack(raw, ExpansionLimit.of(options)).close();
      throw new OutfallException(ErrorCode.USAGE, "its name tells no format that can be read")
          .hint(
              "Files that end in .parquet, .xlsx, .zip, .csv, .tsv, .ndjson, .jsonl or .json are read, the"
                  + " text ones also with .gz, .zst, .bz2 or .xz. For text under another name, set the option format."
                  + " For a DuckDB file, write duckdb: before its path.");
    } catch (IOException e) {
      throw ReadErrors.explain(e).during("read " + file.path());
    } catch (OutfallException e) {
      throw e.during("read " + file.path());
    }
  }
}
