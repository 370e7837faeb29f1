package dev.outfall.engine;

import dev.outfall.api.Address;
import dev.outfall.api.Batch;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Capabilities;
import dev.outfall.api.sink.ElementSink;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.Selection;
import dev.outfall.api.source.Source;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.arrow.memory.BufferAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Says what to move where, and runs it.
 *
 * <pre>{@code
 * Report report = Pipeline.from("orders.csv").to("sqlite:shop.db").write(REPLACE).run();
 * }</pre>
 *
 * <p>A pipeline between two addresses can run any number of times. One that was given an instance
 * of a source or a sink uses that instance, and so runs once, with no second try.
 */
public final class Pipeline {
  private static final int LONGEST_NAME = 200;

  private final End<Source> source;
  private final Map<String, String> sourceOptions;
  private final Map<String, String> sinkOptions = new LinkedHashMap<>();
  private final Map<String, String> deadLetterOptions = new LinkedHashMap<>();
  private final List<String> tables = new ArrayList<>();
  private final List<String> cursors = new ArrayList<>();
  private @Nullable End<Sink> sink;
  private @Nullable String name;
  private @Nullable String query;
  private @Nullable IntoTemplate into;
  private @Nullable WriteMode mode;
  private @Nullable String versionColumn;
  private @Nullable String deletedColumn;
  private @Nullable Duration pollInterval;
  private @Nullable Duration retryFor;
  private @Nullable Path state;
  private ReadMode read = ReadMode.FULL;
  private OptionalInt commitRows = OptionalInt.empty();
  private boolean softDelete;
  private boolean follow;
  private boolean resync;
  private List<String> key = List.of();
  private Tuning tuning = Tuning.DEFAULT;
  private Job.Routing routing = Job.Routing.DEFAULT;
  private @Nullable Address deadLetter;
  private boolean skipBadRows;
  private OptionalInt maxRejected = OptionalInt.empty();
  private Consumer<String> warnings = warning -> {};
  private @Nullable BufferAllocator allocator;

  private Pipeline(Function<Map<String, String>, End<Source>> source) {
    sourceOptions = new LinkedHashMap<>();
    this.source = source.apply(sourceOptions);
  }

  /** Reads from an address, with a connector on the class path. */
  public static Pipeline from(String address) {
    Address from = new Address(address);
    return new Pipeline(
        options ->
            new End<>(
                address.equals("-") ? "standard input" : from.toString(),
                () -> Connectors.source(from, options),
                true,
                () -> Optional.of(Connectors.normalizeSource(from))));
  }

  /** Reads from a program's own source; see {@link Rows}. */
  public static Pipeline from(Source source) {
    return new Pipeline(options -> End.ofInstance("the source", source, options));
  }

  /** Reads from a fresh instance of a program's own source for each poll and each try. */
  public static Pipeline from(Supplier<Source> sources) {
    return new Pipeline(options -> End.ofFresh("the source", sources, options));
  }

  /** Writes a program's own objects to a sink that a connector's builder made. */
  public static <T> Pipeline from(Iterable<? extends T> elements, ElementSink<T> target) {
    Pipeline pipeline = from(Rows.ofElements(elements, target.converter(), target.resolver()));
    pipeline.sinkOptions.putAll(target.options());
    return pipeline.to(target.factory(), target.address()).write(target.mode());
  }

  /** Writes to an address, with a connector on the class path. */
  public Pipeline to(String address) {
    sink = End.ofSink(new Address(address), sinkOptions);
    return this;
  }

  Pipeline to(SinkFactory factory, Address address) {
    sink = End.ofSink(factory, address, sinkOptions);
    return this;
  }

  /** Writes to a program's own sink. */
  public Pipeline to(Sink instance) {
    sink = End.ofInstance("the sink", instance, sinkOptions);
    return this;
  }

  /**
   * Calls a function once per micro-batch, with its rows as records or beans. Columns are bound by
   * name. Ids rise by one, and after a crash or an exception the same id comes again with the same
   * rows. The checkpoint, and the rows of a call that has not returned, are kept under {@link
   * #state}.
   */
  public <R> Pipeline foreachBatch(Class<R> type, BatchFunction<R> function) {
    return foreachBatch(new ClassBinding<>(type), function);
  }

  /**
   * Likewise, with Arrow batches. Each is valid until the next is asked for, unless it is retained.
   */
  public Pipeline foreachArrowBatch(BatchFunction<Batch> function) {
    return foreachBatch(RowBinding.BATCHES, function);
  }

  private <T> Pipeline foreachBatch(RowBinding<T> binding, BatchFunction<T> function) {
    sink =
        End.ofFresh(
            ForeachBatchSink.class.getSimpleName(),
            () ->
                new ForeachBatchSink<>(
                    binding, function, Objects.toString(name, ""), Optional.ofNullable(state)),
            sinkOptions);
    mode = mode == null ? WriteMode.APPEND : mode;
    return this;
  }

  /** Writes to a fresh instance of a program's own sink for each try. */
  public Pipeline to(Supplier<Sink> sinks) {
    sink = End.ofFresh("the sink", sinks, sinkOptions);
    return this;
  }

  /**
   * Sets what a flag of the command line sets, by its name without the dashes. A connector's option
   * is {@code source.KEY}, {@code sink.KEY} or {@code dead-letter.KEY}.
   */
  public Pipeline set(String flag, String value) {
    Flags.set(this, flag, value);
    return this;
  }

  public Pipeline sourceOption(String option, String value) {
    sourceOptions.put(option, value);
    return this;
  }

  public Pipeline sinkOption(String option, String value) {
    sinkOptions.put(option, value);
    return this;
  }

  /** Sets the pipeline's identity, which otherwise comes from its addresses. */
  public Pipeline name(String identity) {
    Tuning.require(
        !identity.isBlank()
            && identity.length() <= LONGEST_NAME
            && identity.chars().noneMatch(Character::isISOControl),
        "name",
        "1 to " + LONGEST_NAME + " printable characters");
    name = identity;
    return this;
  }

  /** Adds to what is read: a name or {@code schema.name}, with {@code *} as a wildcard. */
  public Pipeline table(String pattern) {
    tables.add(pattern);
    return this;
  }

  /** Reads the result of one query instead of tables. */
  public Pipeline query(String sql) {
    query = sql;
    return this;
  }

  /**
   * Names the destination, in which {@code {_table}} and {@code {_schema}} are the source's. A
   * column, as in {@code {region}} or {@code {created_at:yyyy_MM}}, routes each row.
   */
  public Pipeline into(String template) {
    into = IntoTemplate.parse(template);
    return this;
  }

  /**
   * Without a mode, a run fills a new or empty table, and appends to a stream. An incremental one
   * upserts if there is a key.
   */
  public Pipeline write(WriteMode writeMode) {
    mode = writeMode;
    return this;
  }

  /** Sets the key, where the source has none or another is wanted. */
  public Pipeline key(String... columns) {
    key = List.of(columns);
    return this;
  }

  public Pipeline read(ReadMode readMode) {
    read = readMode;
    return this;
  }

  /** Adds the column that an incremental read follows: for all tables, or {@code table.column}. */
  public Pipeline cursor(String column) {
    cursors.add(column);
    return this;
  }

  /** Lets the row with the highest value in this column win, instead of the last to arrive. */
  public Pipeline versionColumn(String column) {
    versionColumn = column;
    return this;
  }

  /** Deletes the rows in which this column is set: not NULL, false, 0 or the like. */
  public Pipeline deletedColumn(String column) {
    deletedColumn = column;
    return this;
  }

  /** Sets {@code _deleted_at} instead of removing a row. */
  public Pipeline softDelete() {
    softDelete = true;
    return this;
  }

  /** Lets the first snapshot of change capture replace rows that the pipeline did not write. */
  public Pipeline resync() {
    resync = true;
    return this;
  }

  /** Appends bad rows to a file of JSON lines, or to any other address, instead of failing. */
  public Pipeline deadLetter(String address) {
    Tuning.require(!address.isBlank(), "dead-letter", "an address");
    deadLetter = new Address(address);
    return this;
  }

  public Pipeline deadLetterOption(String option, String value) {
    deadLetterOptions.put(option, value);
    return this;
  }

  /** Gives a warning for each bad row and goes on without it. */
  public Pipeline skipBadRows() {
    skipBadRows = true;
    return this;
  }

  /** Sets how many bad rows a run bears; by default 1,000. */
  public Pipeline maxRejected(int rows) {
    Tuning.require(rows >= 0, "max-rejected", "0 or more");
    maxRejected = OptionalInt.of(rows);
    return this;
  }

  /** Sets how many distinct destinations rows may be routed to; by default 10,000. */
  public Pipeline maxDestinations(int count) {
    Tuning.require(count >= 1, "max-destinations", "1 or more");
    routing = new Job.Routing(count, routing.maxOpen(), routing.idleTimeout());
    return this;
  }

  /** Sets how many routed destinations stay open at once; by default 256. */
  public Pipeline maxOpenDestinations(int count) {
    Tuning.require(count >= 1, "max-open-destinations", "1 or more");
    routing = new Job.Routing(routing.maxDistinct(), count, routing.idleTimeout());
    return this;
  }

  /** Sets after how long without a row a routed destination is let go; by default an hour. */
  public Pipeline destinationIdleTimeout(Duration time) {
    routing =
        new Job.Routing(
            routing.maxDistinct(),
            routing.maxOpen(),
            Tuning.checkInterval(time, "destination-idle-timeout"));
    return this;
  }

  /** Keeps going, until {@link Run#stop}. */
  public Pipeline follow() {
    follow = true;
    return this;
  }

  /** Sets the pause between polls; by default a second. */
  public Pipeline pollInterval(Duration interval) {
    pollInterval = Tuning.checkInterval(interval, "poll-interval");
    return this;
  }

  /** Sets after how many rows an incremental read commits; by default 100,000. */
  public Pipeline commitRows(int rows) {
    Tuning.require(rows >= 1, "commit-rows", "1 or more");
    commitRows = OptionalInt.of(rows);
    return this;
  }

  /** Sets for how long a passing fault is tried again: a minute, or 15 when following. */
  public Pipeline retryFor(Duration budget) {
    retryFor = budget;
    return this;
  }

  /** Sets the folder of checkpoints for a sink that cannot hold them. */
  public Pipeline state(Path folder) {
    state = folder;
    return this;
  }

  /** Sets how many parts are read and written at once: 1 to 64, by default the cores up to 4. */
  public Pipeline parallelism(int parts) {
    tuning = tuning.withParallelism(parts);
    return this;
  }

  public Pipeline batchRows(int rows) {
    tuning = tuning.withBatchRows(rows);
    return this;
  }

  /** Sets the size at which a batch ends: at most 256 MiB, by default 8 MiB. */
  public Pipeline batchBytes(long bytes) {
    tuning = tuning.withBatchBytes(bytes);
    return this;
  }

  /** Sets how long a row may wait for its batch to fill; by default a second. */
  public Pipeline flushInterval(Duration interval) {
    tuning = tuning.withFlushInterval(interval);
    return this;
  }

  /** Hears each warning as it arises, on any thread. The report lists them too. */
  public Pipeline onWarning(Consumer<String> listener) {
    warnings = listener;
    return this;
  }

  /** Takes the run's Arrow memory from this allocator instead of one of its own. */
  public Pipeline allocator(BufferAllocator parent) {
    allocator = parent;
    return this;
  }

  /**
   * Runs to the end. If this thread is interrupted, the run aborts.
   *
   * @throws OutfallException if the run fails; {@link #start} gives the report of such a run too
   */
  public Report run() {
    Report report = start().await();
    if (report.error().isPresent()) {
      throw report.error().get();
    }
    return report;
  }

  /**
   * Starts the run in the background.
   *
   * @throws OutfallException if an address, an option or the mode is wrong
   */
  public Run start() {
    Job job = job(read);
    job.check();
    return Run.start(job, warnings, allocator, Runner.READ);
  }

  /**
   * Starts to apply this pipeline's dead letters from a file, each once and never over a newer row.
   * It takes the pipeline's fence, so a run that is going fails. Letters that still cannot be
   * written count as rejected, and remain for another replay.
   */
  public Run replay(Path letters) {
    Job job = job(read);
    job.check();
    return Run.start(
        job.with(ReadMode.INCREMENTAL, Replay.BAD_ROWS),
        warnings,
        allocator,
        Replay.of(job, letters));
  }

  /** Says what has been committed. It never disturbs a run that is going. */
  public Status status() {
    return operator().status();
  }

  /**
   * Forgets progress, so that the next run copies afresh. The destination's rows stay.
   *
   * @param all every table, and what the source holds for this pipeline; else the selected tables
   * @return the tables that had a checkpoint
   */
  public List<TableName> reset(boolean all) {
    return operator().reset(all);
  }

  private Operator operator() {
    return new Operator(job(read == ReadMode.FULL ? ReadMode.INCREMENTAL : read));
  }

  Job job(ReadMode readMode) {
    End<Sink> to = sink;
    if (to == null) {
      throw new OutfallException(ErrorCode.USAGE, "the pipeline has no destination")
          .hint("Call to(...) first.");
    }
    Endpoints ends = new Endpoints(source.shown(), to.shown());
    Selection selection = new Selection(tables, Optional.ofNullable(query));
    End.Started<Source> sources = source.start(ends::reading);
    End.Started<Sink> sinks = to.start(ends::writing);
    refuseLettersAmongRows(to, sinks.first);
    return new Job(
        name != null ? name : Identity.derive(source, to, readMode, into),
        name != null,
        ends,
        sources,
        sinks,
        new Job.Reading(
            readMode,
            selection,
            List.copyOf(cursors),
            follow,
            Optional.ofNullable(pollInterval),
            commitRows),
        new Job.Writing(
            Optional.ofNullable(into),
            Optional.ofNullable(mode),
            key,
            Optional.ofNullable(versionColumn),
            Optional.ofNullable(deletedColumn),
            softDelete,
            resync),
        tuning,
        routing,
        new Job.BadRows(
            Optional.ofNullable(deadLetter),
            Map.copyOf(deadLetterOptions),
            skipBadRows,
            maxRejected),
        Optional.ofNullable(retryFor),
        Optional.ofNullable(state));
  }

  /** The two would wait for each other's lock, or write over each other. */
  private void refuseLettersAmongRows(End<Sink> to, Sink first) {
    Optional<String> place = deadLetter == null ? Optional.empty() : to.normalized().get();
    if (deadLetter != null
        && place.isPresent()
        && (deadLetter.text().equals("-")
            || !first.capabilities().has(Capabilities.Feature.MANY_WRITERS))
        && Connectors.isSame(deadLetter, place.get())) {
      throw new OutfallException(ErrorCode.USAGE, to.shown() + " takes one writer at a time")
          .during("use --dead-letter")
          .hint("Give the dead letters a place of their own.");
    }
  }
}
