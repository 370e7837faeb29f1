package dev.outfall.file;

import dev.outfall.api.Address;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.source.ResumableSource;
import dev.outfall.api.source.Resume;
import dev.outfall.api.source.SourceContext;
import dev.outfall.api.source.SourceTable;
import dev.outfall.file.find.ContainerFiles;
import dev.outfall.file.find.TableFinder;
import dev.outfall.file.io.Cancellation;
import dev.outfall.file.io.FilePaths;
import dev.outfall.file.io.Pipe;
import dev.outfall.file.options.FileOptions;
import dev.outfall.file.options.Format;
import dev.outfall.file.poll.FilePoll;
import dev.outfall.file.poll.FilePosition;
import dev.outfall.file.poll.FollowedFiles;
import dev.outfall.file.poll.SettleTimer;
import dev.outfall.file.read.FileTable;
import dev.outfall.file.read.ReadSettings;
import dev.outfall.file.read.RowInput;
import dev.outfall.file.read.TableContents;
import dev.outfall.file.read.TextContents;
import dev.outfall.formats.json.ColumnPaths;
import dev.outfall.storage.Storage;
import java.io.FileInputStream;
import java.io.FilterInputStream;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Offers what an address names as tables: a file, a glob, a folder or a pipe. */
final class FileSource implements ResumableSource {
  private static final String STDIN = "stdin";
  // These may lead to a regular file, and still cannot be read twice everywhere.
  private static final Pattern DESCRIPTOR = Pattern.compile("/dev/stdin|/(dev|proc/\\w+)/fd/\\d+");

  private final Address address;
  private final Options options;
  private final InputStream standardInput;
  private final Storage storage;
  private final Cancellation cancellation = new Cancellation();
  private @Nullable Pipe pipe;

  FileSource(Address address, Options options, InputStream standardInput) {
    this.address = address;
    this.options = options;
    this.standardInput = standardInput;
    storage = Storage.of(address, options);
  }

  @Override
  public List<SourceTable> open(SourceContext context) {
    return read(context, false);
  }

  @Override
  public List<SourceTable> openOnSample(SourceContext context) {
    return read(context, true);
  }

  @Override
  public List<SourceTable> resume(SourceContext context, Resume resume) {
    if (!resume.cursors().isEmpty()) {
      throw new OutfallException(
              ErrorCode.USAGE, "--cursor would do nothing, as files are read by which are new")
          .hint("Leave it out.");
    }
    if (!repeatable()) {
      throw new OutfallException(ErrorCode.USAGE, "a pipe has no position to go on from")
          .hint("Leave out --read incremental, or name files.");
    }
    ReadSettings reading = reading(context, false);
    Predicate<Optional<TableName>> mayBeNone =
        table ->
            resume.following()
                || table
                    .map(name -> resume.position(name).isPresent())
                    .orElse(!resume.from().positions().isEmpty());
    SettleTimer settling =
        new SettleTimer(options.get(FileOptions.SETTLE_TIME), resume, cancellation);
    FollowedFiles followed = new FollowedFiles(resume);
    return finder(context, new ContainerFiles(reading, settling::whenStill))
        .find(reading, mayBeNone)
        .stream()
        .filter(files -> resume.goal().isEmpty() || resume.goal(files.name()).isPresent())
        .sorted(Comparator.comparing(files -> resume.position(files.name()).isEmpty()))
        .flatMap(
            files ->
                new FilePoll(files, resume, reading, settling, storage, cancellation)
                    .run(followed).stream())
        .toList();
  }

  @Override
  public String describe(VersionedBytes position) {
    return FilePosition.read(position).describe();
  }

  @Override
  public boolean repeatable() {
    return Storage.isS3(address) || !(isStandardInput() || isPipe(FilePaths.parse(address.rest())));
  }

  @Override
  public void cancel() {
    cancellation.request();
  }

  @Override
  public void close() {
    if (pipe != null) {
      pipe.close();
    }
    storage.close();
  }

  private List<SourceTable> read(SourceContext context, boolean onSample) {
    if (!context.inspects()) {
      options.refuseInert(FileOptions.SETTLE_TIME, "the read is not incremental");
      options.refuseInert(FileOptions.ROTATION, "the read is not incremental");
      options.refuseInert(FileOptions.LAST_LINE, "the read is not incremental");
    }
    if (isStandardInput()) {
      InputStream borrowed =
          new FilterInputStream(standardInput) {
            @Override
            public void close() {
              // It belongs to the program.
            }
          };
      return readPipe("standard input", STDIN, () -> borrowed, context);
    }
    if (!repeatable()) {
      Path path = Path.of(address.rest());
      String name = isDescriptor(path) ? STDIN : path.getFileName().toString();
      return readPipe(path.toString(), name, () -> new FileInputStream(path.toFile()), context);
    }
    ReadSettings reading = reading(context, onSample);
    // Text that was written without rows may not name its columns.
    return finder(context, new ContainerFiles(reading, Optional::of))
        .find(reading, table -> false)
        .stream()
        .<SourceTable>flatMap(
            table ->
                context.readsBack() && table.known().isEmpty()
                    ? table.openIfRows(table.files(), reading).stream()
                    : Stream.of(table.open(reading)))
        .toList();
  }

  private List<SourceTable> readPipe(
      String shown, String fileName, Pipe.Opener opener, SourceContext context) {
    TableName table = TableFinder.select(Format.stem(fileName), context.selection());
    Format format = Format.of(fileName, options).orElse(Format.JSON);
    if (format == Format.PARQUET || format == Format.XLSX) {
      throw new OutfallException(
              ErrorCode.UNSUPPORTED,
              (format == Format.XLSX ? "a workbook" : "Parquet")
                  + " is read from its end, which a pipe does not allow")
          .hint("Save it to a file first.");
    }
    pipe = Pipe.start(opener, cancellation);
    ReadSettings reading = reading(context, false);
    ColumnPaths paths = reading.newPaths();
    List<RowInput> input = List.of(RowInput.of(shown, pipe, format, reading, paths));
    TableContents contents =
        TextContents.infer(TextContents.survey(input, reading), reading, paths);
    return List.of(new FileTable(table, contents.fields(), List.of(), contents, 1));
  }

  private TableFinder finder(SourceContext context, ContainerFiles containers) {
    return new TableFinder(
        storage, Storage.pathOf(address), context.selection(), containers, cancellation);
  }

  private ReadSettings reading(SourceContext context, boolean onSample) {
    // A run that started over would reject its first bad lines twice.
    boolean tolerant = context.toleratesBadRows();
    return new ReadSettings(
        options,
        context.parallelism(),
        onSample && !tolerant,
        name -> false,
        context.warnings(),
        tolerant,
        context.readsBack(),
        Map.of());
  }

  private boolean isStandardInput() {
    return address.scheme().equals("-");
  }

  private static boolean isPipe(Path path) {
    return Pipe.isSpecial(path)
        || (isDescriptor(path) && Files.exists(path) && !Files.isDirectory(path));
  }

  private static boolean isDescriptor(Path path) {
    return DESCRIPTOR.matcher(path.toString()).matches();
  }
}
