package dev.outfall.engine.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Address;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.VersionedBytes;
import dev.outfall.api.sink.Capabilities.Durability;
import dev.outfall.api.sink.Capabilities.Feature;
import dev.outfall.api.sink.DestinationResolver;
import dev.outfall.api.sink.ElementContext;
import dev.outfall.api.sink.ElementConverter;
import dev.outfall.api.sink.ElementSink;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.RestorableBuffer;
import dev.outfall.api.sink.Sink;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.sink.TableLookup;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.api.source.SourceTable;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.batch.DeletedVersions;
import dev.outfall.engine.embed.ElementTable;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Connectors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Job;
import dev.outfall.engine.job.JobCheck;
import dev.outfall.engine.job.WriteSpec;
import dev.outfall.engine.plan.Planner;
import dev.outfall.engine.plan.PolicyPlanner;
import dev.outfall.engine.plan.TableLocations;
import dev.outfall.engine.plan.TablePlan;
import dev.outfall.engine.plan.TableWrite;
import dev.outfall.engine.report.RunState;
import dev.outfall.engine.value.Mask;
import dev.outfall.engine.write.SinkSlot;
import java.io.Serializable;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A sink as a runner on a cluster drives it: many writers, and one committer. It is for those who
 * write such a runner. What cannot keep its guarantee there is refused as this is made.
 */
public final class ClusterSink<T> implements Serializable {
  /** The name for a runner's rows where they have none, so that the user must say {@code into}. */
  public static final String UNNAMED = "rows";

  private static final long serialVersionUID = 1L;

  final ElementConverter<T> converter;
  final DestinationResolver<T> resolver;

  /** The time of a batch job's one commit, for all of its writers. */
  final Instant planned = Instant.now();

  private final SinkFactory factory;
  private final TreeMap<String, String> options;
  private final boolean streaming;
  private final String name;
  private final WritePolicy policy;
  private final ColumnMasks masks;
  private final String secret;
  private final boolean waitsForCommit;
  private final boolean ordersByKey;
  private final boolean holdsCheckpoint;
  private final String[] inputKey;
  private final @Nullable String inputVersion;

  private ClusterSink(
      SinkFactory factory,
      Map<String, String> options,
      ElementConverter<T> converter,
      DestinationResolver<T> resolver,
      boolean streaming) {
    this.factory = factory;
    this.options = new TreeMap<>(options);
    this.converter = converter;
    this.resolver = resolver;
    this.streaming = streaming;
    if (streaming && !options.containsKey("name")) {
      throw Errors.usage("a streaming job needs the option name")
          .hint(
              "Give it one that no other job uses with this destination. Its commits are known by it.");
    }
    Job job = job();
    name = job.name();
    secret = job.rules().secretNote();
    List<Sink> sinks =
        job.destinations().stream().map(destination -> destination.sinks().first).toList();
    try {
      job.mode().checkTable(job.rules(), job.rules().general());
      new JobCheck(job).badRows();
      job.destinations().forEach(ClusterSink::requireManyWriters);
      job.output().badRows().deadLetter().ifPresent(to -> checkDeadLetters(job.output(), to));
      PolicyPlanner.check(job.rules(), job.output());
      TablePlan plan = plan(job, new RunState(job.output(), warning -> {}));
      TableWrite write = plan.lead();
      if (sinks.stream().anyMatch(TableLookup.class::isInstance)
          && !write.isRouted()
          && !options.containsKey("into")
          && write.to.name().name().equals(UNNAMED)) {
        throw job.errors()
            .writing(Errors.usage("the option into is not set").hint("Name the table with it."));
      }
      policy = write.policy;
      masks = ColumnMasks.of(write.to);
      inputKey =
          policy.key().stream()
              .filter(unused -> policy.mode().needsKey())
              .map(
                  column ->
                      inputOf(write, column)
                          .orElseThrow(() -> job.errors().writing(computedKey(column))))
              .toArray(String[]::new);
      Stream.of(inputKey).forEach(column -> refuseParsedKey(write, column, job));
      inputVersion = policy.versionColumn().flatMap(column -> inputOf(write, column)).orElse(null);
      holdsCheckpoint =
          job.destinations().stream().allMatch(each -> each.has(Feature.HOLDS_CHECKPOINT));
      waitsForCommit =
          sinks.stream()
                  .anyMatch(sink -> sink.capabilities().durability() == Durability.AFTER_COMMIT)
              || job.output().badRows().deadLetter().isPresent();
      ordersByKey =
          plan.writes().stream().anyMatch(each -> each.policy.mode().needsKey())
              || (sinks.stream().anyMatch(RestorableBuffer.class::isInstance)
                  && converter.keyHash().isPresent());
    } finally {
      sinks.forEach(Sink::close);
    }
  }

  /** Takes the flags without their dashes, and the address as {@code to}. It serves a batch job. */
  public static <T> ClusterSink<T> of(
      Map<String, String> options, ElementConverter<T> converter, DestinationResolver<T> resolver) {
    SinkFactory factory = Connectors.sinkFactory(ClusterOptions.address(options));
    return new ClusterSink<>(factory, options, converter, resolver, false);
  }

  /** Takes what a connector's builder made, and further options. */
  public static <T> ClusterSink<T> of(ElementSink<T> sink, Map<String, String> more) {
    Map<String, String> all =
        new HashMap<>(Map.of("to", sink.address().text(), "write", sink.mode().toString()));
    sink.options().forEach((option, value) -> all.put("sink." + option, value));
    all.putAll(more);
    return new ClusterSink<>(sink.factory(), all, sink.converter(), sink.resolver(), false);
  }

  /** Returns the same sink for a job that commits again and again, under a fence. */
  public ClusterSink<T> streaming() {
    return new ClusterSink<>(factory, options, converter, resolver, true);
  }

  public boolean isStreaming() {
    return streaming;
  }

  /** Returns the pipeline's identity. */
  public String name() {
    return name;
  }

  public WritePolicy policy() {
    return policy;
  }

  /** Returns the key of a keyed mode by the converter's names, which a transform may change. */
  public List<String> inputKey() {
    return List.of(inputKey);
  }

  /** Returns the converter's name for the version column, unless an expression computes that. */
  public Optional<String> inputVersion() {
    return Optional.ofNullable(inputVersion);
  }

  public ElementConverter<T> converter() {
    return converter;
  }

  /** Whether anything that is written shows only when it is committed. */
  public boolean waitsForCommit() {
    return waitsForCommit;
  }

  /** Whether all rows of one key must go to one writer. */
  public boolean ordersByKey() {
    return ordersByKey;
  }

  /** Whether the result depends on the order of a key's rows. */
  public boolean laterRowWins() {
    return policy.mode().laterRowWins();
  }

  /** Whether the job's checkpoint in the destination keeps the versions of its deletes. */
  public boolean keepsDeletes() {
    return streaming && holdsCheckpoint && DeletedVersions.matter(policy);
  }

  /** Whether every destination keeps the job's checkpoint, and so its masks, with each commit. */
  public boolean holdsCheckpoint() {
    return holdsCheckpoint;
  }

  /**
   * Refuses to go on under other masks than the job's own state records. Some destinations keep no
   * such record, and none has one before the first commit.
   *
   * @return the record to keep in that state, unless the table has neither a mask nor a key
   */
  public Optional<VersionedBytes> holdToMasks(String lineage, Optional<VersionedBytes> record) {
    String where = lineage + " " + factory.normalize(ClusterOptions.address(options));
    return masks.holdTo(record, UUID.nameUUIDFromBytes(where.getBytes(UTF_8)).toString());
  }

  /** Opens one of so many writers. Its first rows commit in this epoch or a later one. */
  public ClusterWriter<T> openWriter(
      int index, int writers, int attempt, Epoch first, Consumer<String> warnings) {
    SinkSlot slot = new SinkSlot(SinkContext.Role.WRITER, index, attempt, 1, writers);
    return new ClusterWriter<>(this, slot, first, warnings);
  }

  /** Makes the committer, which opens the destination when it first needs to. */
  public ClusterCommitter committer(Consumer<String> warnings) {
    return new ClusterCommitter(job().output(), masks, warnings);
  }

  /** Returns the same sink under another name, to finish what a job prepared under that one. */
  public ClusterSink<T> named(String other) {
    Map<String, String> renamed = new HashMap<>(options);
    renamed.put("name", other);
    return new ClusterSink<>(factory, renamed, converter, resolver, streaming);
  }

  /** Names the destination, without secrets. */
  @Override
  public String toString() {
    return ClusterOptions.address(options).toString();
  }

  Job job() {
    return ClusterOptions.job(factory, options, streaming ? ReadMode.INCREMENTAL : ReadMode.FULL);
  }

  /** Each machine takes the secret of the masks from its own environment. */
  void requireSameSecret(Job job) {
    if (!secret.equals(job.rules().secretNote())) {
      throw job.errors()
          .writing(
              Errors.usage(
                      "a writer's machine has another %s than the one that planned the job"
                          .formatted(Mask.VARIABLE))
                  .hint("Set it to the same secret on every machine."));
    }
  }

  TablePlan plan(Job job, RunState state) {
    Planner planner = new Planner(job.rules(), job.output(), state);
    SourceTable table =
        ElementTable.of(converter, resolver, List.of(), element -> ElementContext.NO_TIME);
    planner.requireUsed(List.of(table));
    TablePlan plan = planner.ofChanges(table);
    TableLocations.refuseReserved(plan.lead().to.name());
    return plan;
  }

  private static Optional<String> inputOf(TableWrite write, String column) {
    return write.transform.projection.outputs.stream()
        .filter(output -> output.field().getName().equals(column) && output.expression().isEmpty())
        .map(output -> write.from.resource().fields().get(output.index()).getName())
        .findFirst();
  }

  private static OutfallException computedKey(String column) {
    return Errors.usage(
            "the option add computes \""
                + column
                + "\", so the rows of one key could go to different writers")
        .hint("Compute the key in the job, before the sink.");
  }

  /**
   * Rows go to their writers by the text, though one value has many spellings. No job could cast a
   * UUID sooner, so for that the writers take one spelling only.
   */
  private static void refuseParsedKey(TableWrite write, String column, Job job) {
    Resource input = write.from.resource();
    int index = input.indexOf(column);
    if (ColumnType.of(input.fields().get(index)) == ColumnType.TEXT
        && write.transform.projection.outputs.stream()
            .filter(output -> output.index() == index)
            .map(output -> ColumnType.of(output.field()))
            .anyMatch(type -> type != ColumnType.TEXT && type != ColumnType.UUID)) {
      throw job.errors()
          .writing(
              Errors.usage(
                      "the key column \"%s\" is cast from text, so two spellings of one key could go to different writers"
                          .formatted(column))
                  .hint("Cast the key in the job, before the sink."));
    }
  }

  private static void checkDeadLetters(WriteSpec output, Address address) {
    if (output.badRows().file().isPresent()) {
      throw Errors.usage("the writers of a cluster cannot share one file")
          .during("write dead letters to " + address)
          .hint("Name a folder that they all reach, or a database.");
    }
    Destination letters = output.ofDeadLetters().orElseThrow().destination();
    letters.sinks().first.close();
    requireManyWriters(letters);
  }

  private static void requireManyWriters(Destination destination) {
    if (!destination.has(Feature.MANY_WRITERS)) {
      String reason = "it does not take many writers, so it cannot keep its guarantee on a cluster";
      String hint = "Write to a folder or to PostgreSQL, and copy from there with outfall run.";
      throw destination
          .errors()
          .writing(new OutfallException(ErrorCode.UNSUPPORTED, reason).hint(hint));
    }
  }
}
