package dev.outfall.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * How the files of a table are read.
 *
 * @param onSample whether types may rest on a sample, as the run can start over
 * @param elsewhere whether a column that the files lack may be in their paths, or in earlier files
 * @param tolerant whether the run goes on after a bad row
 */
record Reading(
    Options options,
    int threads,
    boolean onSample,
    Predicate<String> elsewhere,
    Consumer<String> warnings,
    boolean tolerant) {

  Reading whole() {
    return new Reading(options, threads, false, elsewhere, warnings, tolerant);
  }

  Reading lacking(Predicate<String> columns) {
    return new Reading(options, threads, onSample, elsewhere.or(columns), warnings, tolerant);
  }

  boolean mayLack(String column) {
    return elsewhere.test(column);
  }

  /** Looks at some files and settles their columns, unless rows are needed and there are none. */
  Optional<Contents> contentsOf(List<DataFile> files, boolean needsRows) {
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
      Contents contents = ParquetContents.of(files.stream().map(DataFile::bytes).toList(), this);
      return Optional.of(contents).filter(found -> !needsRows || found.hasRows());
    }
    List<Input> inputs = new ArrayList<>();
    for (int i = 0; i < files.size(); i++) {
      StoredFile bytes = files.get(i).bytes();
      inputs.add(new Input(bytes.path(), bytes, formats.get(i), options, warnings, tolerant));
    }
    Survey survey = TextContents.survey(inputs, this);
    return needsRows && survey.inputs().stream().allMatch(seen -> seen.rows() == 0)
        ? Optional.empty()
        : Optional.of(TextContents.infer(survey, this));
  }

  private Format formatOf(StoredFile file) {
    return Format.of(file.name(), options).orElseGet(() -> sniff(file));
  }

  private static Format sniff(StoredFile file) {
    try (InputStream raw = new BufferedInputStream(file.open())) {
      raw.mark(Compression.PARQUET.length());
      if (new String(raw.readNBytes(Compression.PARQUET.length()), UTF_8)
          .equals(Compression.PARQUET)) {
        return Format.PARQUET;
      }
      raw.reset();
      Compression.unpack(raw).close();
      throw new OutfallException(ErrorCode.USAGE, "its name tells no format that can be read")
          .hint(
              "Files that end in .parquet, .csv, .tsv, .ndjson, .jsonl or .json are read, the text"
                  + " ones also with .gz or .zst. For text under another name, set the option format.");
    } catch (IOException e) {
      throw Input.explain(e).during("read " + file.path());
    } catch (OutfallException e) {
      throw e.during("read " + file.path());
    }
  }
}
