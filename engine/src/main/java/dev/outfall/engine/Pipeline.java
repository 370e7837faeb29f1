package dev.outfall.engine;

import dev.outfall.api.Address;
import dev.outfall.api.Batch;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.TableName;
import dev.outfall.api.internal.Internal;
import dev.outfall.api.sink.ElementContext;
import dev.outfall.api.sink.ElementSink;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.Source;
import dev.outfall.engine.admin.CheckpointReset;
import dev.outfall.engine.admin.DryRun;
import dev.outfall.engine.admin.Repairer;
import dev.outfall.engine.admin.Resync;
import dev.outfall.engine.admin.StatusReader;
import dev.outfall.engine.config.Flag;
import dev.outfall.engine.config.Flags;
import dev.outfall.engine.config.PipelineFile;
import dev.outfall.engine.config.Settings;
import dev.outfall.engine.embed.ClassBinding;
import dev.outfall.engine.embed.RowBinding;
import dev.outfall.engine.job.Addition;
import dev.outfall.engine.job.Endpoint;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.JobCheck;
import dev.outfall.engine.job.TableRules;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.run.ReplayLoop;
import dev.outfall.engine.run.Runner;
import dev.outfall.engine.transform.Transform;
import dev.outfall.engine.verify.Verifier;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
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

  private final Settings settings;
  private Consumer<String> warnings = warning -> {};
  private @Nullable BufferAllocator allocator;

  private Pipeline(Settings settings) {
    this.settings = settings;
  }

  /** Runs what a pipeline file says. */
  @Internal
  public static Pipeline of(Settings settings) {
    return new Pipeline(settings);
  }

  /** Reads from an address, with a connector on the class path. */
  public static Pipeline from(String address) {
    return new Pipeline(new Settings(Endpoint.ofSource(new Address(address))));
  }

  /** Reads from a program's own source; see {@link Rows}. */
  public static Pipeline from(Source source) {
    return new Pipeline(new Settings(Endpoint.ofInstance("the source", source)));
  }

  /** Reads from a fresh instance of a program's own source for each poll and each try. */
  public static Pipeline from(Supplier<Source> sources) {
    return new Pipeline(new Settings(Endpoint.ofFresh("the source", sources)));
  }

  /** Writes a program's own objects to a sink that a connector's builder made. */
  public static <T> Pipeline from(Iterable<? extends T> elements, ElementSink<T> sink) {
    return from(elements, sink, element -> ElementContext.NO_TIME);
  }

  /** Writes objects that have an event time, in milliseconds since 1970, to such a sink. */
  public static <T> Pipeline from(
      Iterable<? extends T> elements, ElementSink<T> sink, ToLongFunction<? super T> eventTime) {
    Pipeline pipeline =
        from(Rows.ofElements(elements, sink.converter(), sink.resolver(), eventTime));
    pipeline.settings.sinkOptions.putAll(sink.options());
    return pipeline.only(Endpoint.ofSink(sink.factory(), sink.address())).write(sink.mode());
  }

  /** Reads a pipeline file, whose references this process's environment fills in. */
  public static Pipeline load(Path file) {
    return of(PipelineFile.read(file, System.getenv(), List.of()).settings(Set.of()));
  }

  /** Writes to an address, with a connector on the class path. */
  public Pipeline to(String address) {
    return only(Endpoint.ofSink(new Address(address)));
  }

  /**
   * Adds a destination. The source is read once for all, and each keeps a checkpoint of its own.
   */
  public Pipeline alsoTo(String address) {
    settings.sinks.add(Endpoint.ofSink(new Address(address)));
    return this;
  }

  /** Adds a destination that is a fresh instance of a program's own sink for each try. */
  public Pipeline alsoTo(Supplier<Sink> sinks) {
    settings.sinks.add(Endpoint.ofFresh("sink " + (settings.sinks.size() + 1), sinks));
    return this;
  }

  /** Writes to a program's own sink. */
  public Pipeline to(Sink instance) {
    return only(Endpoint.ofInstance("the sink", instance));
  }

  /**
   * Calls a function once per micro-batch, with its rows as records or beans. Columns are bound by
   * name. Ids rise by one, and after a crash or an exception the same id comes again with the same
   * rows. The checkpoint, and the rows of a call that has not returned, are kept under {@link
   * #state}.
   */
  public <R> Pipeline foreachBatch(Class<R> type, BatchFunction<R> function) {
    return only(
        settings.calling(new ClassBinding<>(type), (rows, id) -> function.call(rows.all(), id)));
  }

  /**
   * As {@link #foreachBatch}, but calls the function once for each table that has rows in the
   * micro-batch, and names that table. If one call throws, all calls of that id come again.
   */
  public <R> Pipeline foreachTableBatch(Class<R> type, TableBatchFunction<R> function) {
    return only(
        settings.calling(
            new ClassBinding<>(type),
            (rows, batchId) -> {
              for (Map.Entry<TableName, Collection<R>> table : rows.byTable().entrySet()) {
                function.call(table.getKey(), table.getValue(), batchId);
              }
            }));
  }

  /**
   * As {@link #foreachBatch}, with Arrow batches. Each is valid until the next is asked for, unless
   * it is retained.
   */
  public Pipeline foreachArrowBatch(BatchFunction<Batch> function) {
    return only(settings.calling(RowBinding.BATCHES, (rows, id) -> function.call(rows.all(), id)));
  }

  /** Writes to a fresh instance of a program's own sink for each try. */
  public Pipeline to(Supplier<Sink> sinks) {
    return only(Endpoint.ofFresh("the sink", sinks));
  }

  /**
   * Sets what a flag of the command line sets, by its name without the dashes. A connector's option
   * is {@code source.KEY}, {@code sink.KEY} or {@code dead-letter.KEY}.
   */
  public Pipeline set(String flag, String value) {
    Flags.set(settings, flag, value);
    return this;
  }

  /**
   * Sets a flag for the tables that match a pattern alone: {@code cursor}, {@code query}, {@code
   * limit}, or one of the scope {@link Flag.Scope#TABLE}. Its transforms come on top of those for
   * all tables.
   */
  public Pipeline set(String tables, String flag, String value) {
    settings.setFor(tables, flag, value);
    return this;
  }

  /** Sets an option of the source. */
  public Pipeline sourceOption(String option, String value) {
    return set("source." + option, value);
  }

  /** Sets an option of each destination that has it, or as {@code 2:KEY} of the second alone. */
  public Pipeline sinkOption(String option, String value) {
    return set("sink." + option, value);
  }

  /** Sets the pipeline's identity, which otherwise comes from its addresses. */
  public Pipeline name(String identity) {
    return set("name", identity);
  }

  /** Adds to what is read: a name or {@code schema.name}, with {@code *} as a wildcard. */
  public Pipeline table(String pattern) {
    return set("table", pattern);
  }

  /** Leaves out tables, which are named as for {@link #table}. */
  public Pipeline excludeTable(String pattern) {
    return set("exclude-table", pattern);
  }

  /** Reads at most this many rows of each table, in a full read. */
  public Pipeline limit(int rows) {
    return set("limit", Integer.toString(rows));
  }

  /** Makes {@link #where} and {@link #limit} follow foreign keys. */
  public Pipeline subset() {
    return set("subset", "true");
  }

  /** Adds SQL to run in each database that is a destination, before the run. */
  public Pipeline before(String sql) {
    return set("before", sql);
  }

  /** Adds SQL to run in each database that is a destination, after a run that has succeeded. */
  public Pipeline after(String sql) {
    return set("after", sql);
  }

  /** Reads the result of one query instead of tables. */
  public Pipeline query(String sql) {
    return set("query", sql);
  }

  /**
   * Names the destination, in which {@code {_table}} and {@code {_schema}} are the source's. A
   * column, as in {@code {region}} or {@code {created_at:yyyy_MM}}, routes each row.
   */
  public Pipeline into(String template) {
    return set("into", template);
  }

  /**
   * Without a mode, a run fills a new or empty table, and appends to a stream. An incremental one
   * upserts if there is a key.
   */
  public Pipeline write(WriteMode writeMode) {
    settings.mode = writeMode;
    return this;
  }

  /** Sets the key, where the source has none or another is wanted. */
  public Pipeline key(String... columns) {
    settings.key = List.of(columns);
    return this;
  }

  /** Sets how the source is read; by default in full. */
  public Pipeline read(ReadMode readMode) {
    settings.read = readMode;
    return this;
  }

  /** Adds the column that an incremental read follows: for all tables, or {@code table.column}. */
  public Pipeline cursor(String column) {
    return set("cursor", column);
  }

  /** Lets the row with the highest value in this column win, instead of the last to arrive. */
  public Pipeline versionColumn(String column) {
    return set("version-column", column);
  }

  /** Deletes the rows in which this column is set: not NULL, false, 0 or the like. */
  public Pipeline deletedColumn(String column) {
    return set("deleted-column", column);
  }

  /** Sets {@code _deleted_at} instead of removing a row. */
  public Pipeline softDelete() {
    return set("soft-delete", "true");
  }

  /**
   * Keeps only these columns, in each table that has any. Each is {@code table.column}, or bare for
   * every table.
   */
  public Pipeline select(String... columns) {
    return transform(TransformSpec.selecting(columns));
  }

  /** Leaves out these columns. */
  public Pipeline exclude(String... columns) {
    return transform(TransformSpec.excluding(columns));
  }

  /** Gives a column another name. */
  public Pipeline rename(String column, String to) {
    return transform(TransformSpec.renaming(column, to));
  }

  /**
   * Gives a column a type, such as {@code int32} or {@code decimal(12,2)}. A value that would
   * change is a bad row.
   */
  public Pipeline cast(String column, String type) {
    return transform(TransformSpec.casting(column, type));
  }

  /** Casts every column of one of the source's types, as {@link #cast} does one. */
  public Pipeline castType(String from, String to) {
    return transform(TransformSpec.castingType(from, to));
  }

  /** Names tables and columns at the destination by a rule: keep, lower or snake. */
  public Pipeline names(String rule) {
    return set("names", rule);
  }

  /** Adds a column that SQL computes. With the name of an existing one, it takes its place. */
  public Pipeline add(String column, String expression) {
    return transform(TransformSpec.adding(List.of(Addition.of(column, expression))));
  }

  /**
   * Hides values under {@link #maskKey}: by their HMAC-SHA256 in hex, or as in {@code phone=format}
   * by one of the kinds format, email, name, date and null. NULL stays NULL.
   */
  public Pipeline mask(String... columns) {
    return transform(TransformSpec.masking(columns));
  }

  /** Sets the secret of {@link #mask}; by default the variable {@code OUTFALL_MASK_KEY}. */
  public Pipeline maskKey(String secret) {
    settings.maskKey = secret;
    return this;
  }

  /** Keeps the rows that meet a condition in SQL, in each table that has its columns. */
  public Pipeline where(String condition) {
    return transform(TransformSpec.keeping(condition));
  }

  /** Lets the other tables finish when one fails. A full read then commits each on its own. */
  public Pipeline skipFailedTables() {
    return set("skip-failed-tables", "true");
  }

  /** Goes on without a destination that fails, until {@link #resetDestination}. */
  public Pipeline dropFailedDestinations() {
    return set("drop-failed-destinations", "true");
  }

  /** Lets the first snapshot of change capture replace rows that the pipeline did not write. */
  public Pipeline resync() {
    return set("resync", "true");
  }

  /** Appends bad rows to a file of JSON lines, or to any other address, instead of failing. */
  public Pipeline deadLetter(String address) {
    return set("dead-letter", address);
  }

  /** Sets an option of the dead letters' connector. */
  public Pipeline deadLetterOption(String option, String value) {
    return set("dead-letter." + option, value);
  }

  /** Gives a warning for each bad row and goes on without it. */
  public Pipeline skipBadRows() {
    return set("skip-bad-rows", "true");
  }

  /** Sets how many bad rows a run bears; by default 1,000. */
  public Pipeline maxRejected(int rows) {
    return set("max-rejected", Integer.toString(rows));
  }

  /** Sets how many distinct destinations rows may be routed to; by default 10,000. */
  public Pipeline maxDestinations(int count) {
    return set("max-destinations", Integer.toString(count));
  }

  /** Accepts that a key and a replace hold only within each table that rows are routed to. */
  public Pipeline perDestination() {
    return set("per-destination", "true");
  }

  /** Sets how many routed destinations stay open at once; by default 256. */
  public Pipeline maxOpenDestinations(int count) {
    return set("max-open-destinations", Integer.toString(count));
  }

  /** Sets after how long without a row a routed destination is let go; by default an hour. */
  public Pipeline destinationIdleTimeout(Duration time) {
    settings.destinationIdleTimeout(time);
    return this;
  }

  /** Keeps going, until {@link Run#stop}. */
  public Pipeline follow() {
    return set("follow", "true");
  }

  /** Under {@link #follow}, compares all rows once in this time, and mends those that differ. */
  public Pipeline audit(Duration period) {
    settings.audit(period);
    return this;
  }

  /** Sets the percentage of a table's rows that a repair or an audit may delete; by default 25. */
  public Pipeline maxDeleted(int percent) {
    return set("max-deleted", Integer.toString(percent));
  }

  /** Sets the pause between polls; by default a second. */
  public Pipeline pollInterval(Duration interval) {
    settings.pollInterval(interval);
    return this;
  }

  /** Sets after how many rows an incremental read commits; by default 100,000. */
  public Pipeline commitRows(int rows) {
    return set("commit-rows", Integer.toString(rows));
  }

  /** Sets for how long a passing fault is tried again: a minute, or 15 when following. */
  public Pipeline retryFor(Duration budget) {
    settings.retryFor = budget;
    return this;
  }

  /** Sets the folder of checkpoints for a sink that cannot hold them. */
  public Pipeline state(Path folder) {
    settings.state = folder;
    return this;
  }

  /** Sets how many parts are read and written at once: 1 to 64, by default the cores up to 4. */
  public Pipeline parallelism(int parts) {
    return set("parallelism", Integer.toString(parts));
  }

  /** Sets the most rows in a batch. */
  public Pipeline batchRows(int rows) {
    return set("batch-rows", Integer.toString(rows));
  }

  /**
   * Sets the size at which a batch ends: at most 256 MiB, by default the sink's choice or 8 MiB.
   */
  public Pipeline batchBytes(long bytes) {
    settings.batchBytes(bytes);
    return this;
  }

  /** Sets how long a row may wait for its batch to fill; by default a second. */
  public Pipeline flushInterval(Duration interval) {
    settings.flushInterval(interval);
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
    return new Run(Runner.reading(checkedJob(), warnings, allocator));
  }

  /**
   * Starts to apply this pipeline's dead letters from a file, each once and never over a newer row.
   * It takes the pipeline's fence, so a run that is going fails. Letters that still cannot be
   * written count as rejected, and remain for another replay.
   */
  public Run replay(Path letters) {
    return new Run(ReplayLoop.runner(checkedJob(), letters, warnings, allocator));
  }

  /** Compares every value in the destinations with the source's, through transforms and routing. */
  public Verification verify() {
    return verifier().get();
  }

  /** Refuses now what {@link #verify()} would, and returns the comparison for later. */
  @Internal
  public Supplier<Verification> verifier() {
    Verifier verifier = new Verifier(checkedJob(), warnings, allocator);
    return () -> verifier.verify(Optional.empty());
  }

  /** As {@link #verify()}, and writes every difference to a file, as a line of JSON. */
  public Verification verify(Path differences) {
    return new Verifier(checkedJob(), warnings, allocator).verify(Optional.of(differences));
  }

  /**
   * Inserts, updates and deletes the rows that differ, and replaces a table that has no key. A run
   * that is going waits for a moment, and goes on.
   */
  public Repair repair() {
    return new Repairer(captured().orElseGet(this::checkedJob), warnings, allocator)
        .repair(Optional.empty());
  }

  /** As {@link #repair()}, and first writes the differences as {@link #verify(Path)} does. */
  public Repair repair(Path differences) {
    return new Repairer(captured().orElseGet(this::checkedJob), warnings, allocator)
        .repair(Optional.of(differences));
  }

  /** Copies the selected tables afresh, and returns them. A run that is going does that itself. */
  public List<TableName> resyncTables() {
    return new Resync(captured().orElseGet(this::checkpointedJob), warnings).ofSelected();
  }

  /** Says what a run would do, and writes nothing. */
  public Plan plan() {
    return new DryRun(checkedJob(), warnings).plan();
  }

  /** Lists the selected tables. It needs no destination. */
  public List<Plan.Found> discover() {
    return DryRun.discover(settings.source, settings.selection(), settings.conceals(), warnings);
  }

  /** Says what has been committed. It never disturbs a run that is going. */
  public Status status() {
    return new StatusReader(checkpointedJob()).status();
  }

  /**
   * Forgets progress, so that the next run copies afresh. The destination's rows stay.
   *
   * @param all every table, and what the source holds for this pipeline; else the selected tables
   * @return the tables that had a checkpoint
   */
  public List<TableName> reset(boolean all) {
    return new CheckpointReset(checkpointedJob()).ofTables(all);
  }

  /**
   * Forgets the progress of one of several destinations, so that the next run copies afresh to it
   * alone.
   *
   * @param destination its address, or its number from 1
   */
  public List<TableName> resetDestination(String destination) {
    return new CheckpointReset(checkpointedJob()).ofDestination(destination);
  }

  @Internal
  public Settings settings() {
    return settings;
  }

  /** Returns some tables of the source under the names and types with which they would arrive. */
  @Internal
  public List<Resource> shape(List<Resource> tables) {
    TableRules rules = settings.job(ReadMode.FULL).rules();
    rules.general().transforms().requireUsed(tables);
    return tables.stream().map(table -> Transform.of(rules, table).output).toList();
  }

  private Job checkpointedJob() {
    return settings.job(settings.read == ReadMode.FULL ? ReadMode.INCREMENTAL : settings.read);
  }

  /** Returns the job of change capture, if that keeps the destination and no mode was chosen. */
  private Optional<Job> captured() {
    if (settings.read == ReadMode.FULL
        && settings.source.address().isPresent()
        && settings.sinks.stream().allMatch(sink -> sink.address().isPresent())) {
      Job captured = settings.job(ReadMode.CDC);
      if (new StatusReader(captured).isCaptured()) {
        new JobCheck(captured).all();
        return Optional.of(captured);
      }
    }
    return Optional.empty();
  }

  private Job checkedJob() {
    Job job = settings.job(settings.read);
    new JobCheck(job).all();
    return job;
  }

  private Pipeline only(Endpoint<Sink> sink) {
    settings.sinks.clear();
    settings.sinks.add(sink);
    return this;
  }

  private Pipeline transform(TransformSpec more) {
    settings.transform(more);
    return this;
  }
}
