package dev.outfall.file.sink;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.file.folder.Folder;
import dev.outfall.file.folder.FolderSettings;
import dev.outfall.file.folder.FolderSink;
import dev.outfall.formats.Codec;
import dev.outfall.formats.write.OutputFormat;
import dev.outfall.formats.write.OutputOptions;
import dev.outfall.storage.Entry;
import dev.outfall.storage.Storage;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Serves files and folders as destinations, on disk and in S3. */
public final class FileSinkFactory implements SinkFactory {
  private static final long serialVersionUID = 1L;
  private static final Pattern ENDING =
      Pattern.compile("(?i)(?:\\.(parquet|csv|tsv|ndjson|jsonl|json))?(?:\\.(gz|zst))?$");
  private static final Pattern DESCRIPTOR =
      Pattern.compile("/dev/std\\w+|/(dev|proc/\\w+)/fd/\\d+");

  @Override
  public String name() {
    return "file";
  }

  @Override
  public List<String> schemes() {
    return List.of("file", "s3");
  }

  @Override
  public String help() {
    return "Writes Parquet, CSV, JSON or a workbook to one file, or to a folder with a subfolder per table.";
  }

  @Override
  public String example() {
    return "out/";
  }

  @Override
  public String normalize(Address address) {
    String path = Storage.pathOf(address);
    return Storage.isS3(address) ? path.replaceFirst("/$", "") : Storage.disk().locate(path);
  }

  @Override
  public Address resolve(Address address, Path folder) {
    return Storage.resolve(address, folder);
  }

  @Override
  public List<Option<?>> options() {
    return Stream.of(OutputOptions.ALL, FolderSettings.OPTIONS, Storage.OPTIONS)
        .flatMap(List::stream)
        .toList();
  }

  @Override
  public Sink create(Address address, Options options) {
    String path = Storage.pathOf(address);
    boolean onDisk = !Storage.isS3(address);
    if (path.isEmpty() || path.contains("*")) {
      throw new OutfallException(ErrorCode.USAGE, "it names neither one file nor a folder")
          .hint("Write a file such as out.parquet, or a folder such as out/.");
    }
    if (path.endsWith("/")
        || (onDisk && Storage.disk().find(path).filter(Entry::isFolder).isPresent())) {
      FolderSettings settings = FolderSettings.of(options);
      String root = path.endsWith("/") ? path : path + "/";
      return new FolderSink(new Folder(Storage.of(address, options), root), settings);
    }
    FolderSettings.OPTIONS.forEach(
        option -> options.refuseInert(option, "the address is one file"));
    if (onDisk) {
      refuseDevice(path);
    }
    // Behind a link, it is the file that is replaced and not the link.
    boolean linked = onDisk && Files.isSymbolicLink(Path.of(path));
    String file = linked ? Storage.disk().locate(path) : path;
    if (path.toLowerCase(Locale.ROOT).endsWith(".xlsx")) {
      OutputOptions.ALL.forEach(option -> options.refuseInert(option, "the file is a workbook"));
      return new WorkbookSink(Storage.of(address, options), file);
    }
    OutputFormat format = formatOf(path, options);
    return new SingleFileSink(Storage.of(address, options), file, format);
  }

  private static OutputFormat formatOf(String path, Options options) {
    MatchResult ending = ENDING.matcher(path).results().findFirst().orElseThrow();
    String word =
        options
            .find(OutputOptions.FORMAT)
            .or(() -> Optional.ofNullable(ending.group(1)))
            .orElseThrow(
                () ->
                    new OutfallException(ErrorCode.USAGE, "its name tells no format")
                        .hint(
                            "End it in .parquet, .xlsx, .csv, .tsv, .ndjson, .jsonl or .json, or in / for"
                                + " a folder. For another name, set the option format. For a SQLite database, write sqlite: before it."));
    OutputFormat format = OutputFormat.of(options, OutputFormat.Kind.of(word));
    String packed = ending.group(2);
    if (format.kind() == OutputFormat.Kind.PARQUET && packed != null) {
      throw new OutfallException(ErrorCode.USAGE, "Parquet is compressed inside the file")
          .hint("Leave out ." + packed + ", and set the option compression.");
    }
    if (format.kind() == OutputFormat.Kind.PARQUET || ending.group().isEmpty()) {
      return format;
    }
    Codec named =
        packed == null ? Codec.NONE : packed.equalsIgnoreCase("gz") ? Codec.GZIP : Codec.ZSTD;
    if (options.find(OutputOptions.COMPRESSION).isPresent() && format.codec() != named) {
      throw new OutfallException(ErrorCode.USAGE, "its name and the option compression disagree")
          .hint("Leave out the option, and end the name in .gz or .zst to compress it.");
    }
    return format.withCodec(named);
  }

  /** A rename would put a plain file in the place of a device or a pipe. */
  private static void refuseDevice(String path) {
    Path file = Path.of(path);
    if (DESCRIPTOR.matcher(path).matches() || (Files.exists(file) && !Files.isRegularFile(file))) {
      throw new OutfallException(ErrorCode.USAGE, "it is not a regular file")
          .hint("Write to - and redirect standard output.");
    }
  }
}
