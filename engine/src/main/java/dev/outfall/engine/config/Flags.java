package dev.outfall.engine.config;

import static dev.outfall.engine.config.Flag.Scope.JOB;
import static dev.outfall.engine.config.Flag.Scope.PROCESS;
import static dev.outfall.engine.config.Flag.Scope.TABLE;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Addition;
import dev.outfall.engine.job.IntoTemplate;
import dev.outfall.engine.job.Names;
import dev.outfall.engine.job.PipelineId;
import dev.outfall.engine.job.Scripts;
import dev.outfall.engine.job.TransformSpec;
import dev.outfall.engine.job.Tuning;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalInt;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Declares each {@link Flag}, with what it sets. Help shows them by topic, in this order. */
public final class Flags {
  static final String[] MODES = {"append", "replace", "upsert", "merge", "delete"};
  static final Map<Flag, Setter> SETTERS = new LinkedHashMap<>();

  private static final String[] READ_MODES = {"full", "incremental", "cdc"};
  private static final int ANY = Integer.MAX_VALUE;

  static {
    declare(PROCESS, "table")
        .help("A table or view to read. The wildcard * picks only tables. Default: all tables.")
        .many("NAME", (to, text) -> to.tables.add(text));
    declare(PROCESS, "exclude-table")
        .help("A table to leave out, with * as a wildcard.")
        .many("NAME", (to, text) -> to.excludedTables.add(text));
    declare(PROCESS, "query")
        .help("Reads the result of this query, in place of tables.")
        .text("SQL", (to, text) -> to.query = text);
    declare(PROCESS, "limit")
        .help("Reads at most this many rows of each table, in a full read.")
        .count(0, ANY, (to, n) -> to.transform(TransformSpec.limiting(n)));
    declare(PROCESS, "subset")
        .help("Makes --where and --limit follow foreign keys.")
        .toggle(
            (to, on) ->
                to.transform(on ? TransformSpec.followingReferences() : TransformSpec.NONE));
    declare(PROCESS, "read")
        .help("full (the default); incremental: what is new; cdc: a snapshot, then changes.")
        .choice(
            (to, text) -> to.read = ReadMode.valueOf(text.toUpperCase(Locale.ROOT)), READ_MODES);
    declare(PROCESS, "cursor")
        .help("The column that an incremental read follows; also as TABLE.COLUMN.")
        .many("COLUMN", (to, text) -> to.cursors.add(text));
    declare(PROCESS, "follow")
        .help("Keeps reading what is new, until Ctrl-C or SIGTERM.")
        .toggle((to, on) -> to.follow |= on);
    declare(TABLE, "into")
        .help("The table to write; {_table} is the source's name, {COLUMN} routes each row.")
        .text("TEMPLATE", (to, text) -> to.into = IntoTemplate.parse(text));
    declare(TABLE, "write")
        .help("append, replace, upsert, merge or delete.")
        .choice((to, word) -> to.mode = Flag.mode(word), MODES);
    declare(TABLE, "key")
        .help("The columns that identify a row. Default: the source's key.")
        .text("A,B", (to, text) -> to.key = List.of(list(text)));
    declare(TABLE, "version-column")
        .help("The column whose highest value wins. Default: the last row to arrive.")
        .text("COLUMN", (to, text) -> to.versionColumn = text);
    declare(TABLE, "deleted-column")
        .help("In an incremental read, rows marked by this column are deleted.")
        .text("COLUMN", (to, text) -> to.deletedColumn = text);
    declare(TABLE, "soft-delete")
        .help("Sets _deleted_at instead of removing a row.")
        .toggle((to, on) -> to.softDelete |= on);
    declare(PROCESS, "resync")
        .help(
            "Lets a first cdc snapshot replace rows that it did not write, and a run or a reset drop a slot whose checkpoint is gone.")
        .toggle((to, on) -> to.resync |= on);
    declare(PROCESS, "before")
        .help("SQL to run in each database that is a destination, before the run.")
        .many("SQL", (to, text) -> to.before.add(new Scripts.Script(text, OptionalInt.empty())));
    declare(PROCESS, "after")
        .help("SQL to run there after a run that has succeeded.")
        .many("SQL", (to, text) -> to.after.add(new Scripts.Script(text, OptionalInt.empty())));
    declare(TABLE, "select")
        .help("Keeps only these columns, in each table that has any of them.")
        .many("A,B", (to, text) -> to.transform(TransformSpec.selecting(list(text))));
    declare(TABLE, "exclude")
        .help("Leaves out these columns.")
        .many("A,B", (to, text) -> to.transform(TransformSpec.excluding(list(text))));
    declare(TABLE, "rename")
        .help("Gives a column another name.")
        .many(
            "A=B",
            (to, text) -> transform(to, "rename", "OLD=NEW", list(text), TransformSpec::renaming));
    declare(TABLE, "cast")
        .help("Gives a column another type. A value that would change is a bad row.")
        .many(
            "A=TYPE",
            (to, text) ->
                transform(to, "cast", "COLUMN=TYPE", casts(text), TransformSpec::casting));
    declare(TABLE, "cast-type")
        .help("Casts every column of a source's type, as in numeric=decimal(38,9).")
        .many(
            "FROM=TO",
            (to, text) ->
                transform(to, "cast-type", "FROM=TO", casts(text), TransformSpec::castingType));
    declare(JOB, "names")
        .help(
            "How tables and columns are named at the destination: keep, lower or snake. Default: keep.")
        .choice(
            (to, word) ->
                to.transform(TransformSpec.naming(Names.valueOf(word.toUpperCase(Locale.ROOT)))),
            "keep",
            "lower",
            "snake");
    declare(TABLE, "mask")
        .help(
            "Hides values under OUTFALL_MASK_KEY. KIND is hash (the default), format, email, name, date or null.")
        .many("A[=KIND]", (to, text) -> to.transform(TransformSpec.masking(list(text))));
    declare(TABLE, "add")
        .help("A column that SQL computes. With the name of an existing one, it takes its place.")
        .many("NAME=EXPR", (to, text) -> to.transform(TransformSpec.adding(Addition.parse(text))));
    declare(TABLE, "where")
        .help("Keeps the rows that meet a condition in SQL.")
        .many("EXPR", (to, text) -> to.transform(TransformSpec.keeping(text)));
    declare(JOB, "dead-letter")
        .help("Where bad rows are appended; any other address works too.")
        .text(
            "FILE.ndjson",
            (to, text) -> {
              Errors.require(!text.isBlank(), "dead-letter", "an address");
              to.deadLetter = new Address(text);
            });
    declare(JOB, "skip-bad-rows")
        .help("Logs each bad row and goes on without it.")
        .toggle((to, on) -> to.skipBadRows |= on);
    declare(JOB, "max-rejected")
        .help("More bad rows than this fail the run. Default: 1000.")
        .count(0, ANY, (to, n) -> to.maxRejected = OptionalInt.of(n));
    declare(PROCESS, "skip-failed-tables")
        .help("Lets the other tables finish when one fails. The run still exits with 1.")
        .toggle((to, on) -> to.skipTables |= on);
    declare(PROCESS, "drop-failed-destinations")
        .help("Goes on without a destination that fails, until it is reset.")
        .toggle((to, on) -> to.dropDestinations |= on);
    declare(JOB, "retry-for")
        .help(
            "How long to keep trying after a temporary fault; 0 for not at all. Default: 1m, or 15m with --follow.")
        .text("TIME", (to, text) -> to.retryFor = budget(text));
    declare(PROCESS, "audit")
        .help("Under --follow, compares all rows once in this time, and mends those that differ.")
        .time(Settings::audit);
    declare(PROCESS, "max-deleted")
        .help("The percentage of a table's rows that a repair or an audit may delete. Default: 25.")
        .count(0, 100, (to, n) -> to.maxDeleted = OptionalInt.of(n));

    declare(JOB, "max-destinations")
        .help("The most tables that rows may be routed to. Default: 10000.")
        .count(1, ANY, (to, n) -> to.maxDestinations = n);
    declare(JOB, "per-destination")
        .help("Accepts that a key and a replace hold only within each routed table.")
        .toggle((to, on) -> to.perDestination |= on);
    declare(JOB, "max-open-destinations")
        .help("The most routed tables that stay open. Default: 256.")
        .count(1, ANY, (to, n) -> to.maxOpenDestinations = n);
    declare(JOB, "destination-idle-timeout")
        .help("Closes a routed table that gets no rows for this long. Default: 1h.")
        .time(Settings::destinationIdleTimeout);
    declare(PROCESS, "parallelism")
        .help("How many tables, or parts of one, to copy at once. Default: the cores, up to 4.")
        .count(1, 64, (to, n) -> to.parallelism = n);
    declare(JOB, "batch-rows")
        .help("The most rows in a batch.")
        .count(1, Tuning.MAX_ROWS, (to, n) -> to.batchRows = n);
    declare(JOB, "batch-bytes")
        .help("The size at which a batch ends. Default: 8MiB, or 32MiB for DuckDB.")
        .text("SIZE", (to, text) -> to.batchBytes(Option.size("--batch-bytes", "").parse(text)));
    declare(JOB, "flush-interval")
        .help(
            "How long a row may wait for its batch or its commit. Default: 1s, or as little as PostgreSQL or MySQL allows under cdc.")
        .time(Settings::flushInterval);
    declare(PROCESS, "commit-rows")
        .help(
            "After how many rows an incremental read or change capture commits. Default: 100000, and more in a snapshot.")
        .count(1, ANY, (to, n) -> to.commitRows = OptionalInt.of(n));
    declare(PROCESS, "poll-interval")
        .help("The pause between polls under --follow. Default: 1s.")
        .time(Settings::pollInterval);
    declare(JOB, "name")
        .help("The name that its checkpoint is kept under.")
        .text("NAME", (to, text) -> to.name = PipelineId.check(text));
    declare(PROCESS, "state")
        .help("Where the run history lives, and checkpoints that the destination cannot hold.")
        .text(
            "DIR",
            (to, text) -> to.state = Option.of("--state", "a folder", "", Path::of).parse(text));
    declare(PROCESS, "source-option")
        .help("An option of the source.")
        .options(to -> to.sourceOptions);
    declare(JOB, "sink-option")
        .help("An option of each destination that has it; N:K=V is for the Nth alone.")
        .options(to -> to.sinkOptions);
    declare(JOB, "dead-letter-option")
        .help("An option of the dead letters' connector.")
        .options(to -> to.deadLetterOptions);
  }

  /** Applies a flag's text. */
  interface Setter extends BiConsumer<Settings, String> {}

  private Flags() {}

  public static void set(Settings settings, String name, String text) {
    String[] dotted = name.split("\\.", 2);
    switch (dotted.length == 2 ? dotted[0] : "") {
      case "source" -> settings.sourceOptions.put(dotted[1], text);
      case "sink" -> settings.sinkOptions.put(dotted[1], text);
      case "dead-letter" -> settings.deadLetterOptions.put(dotted[1], text);
      default -> requireNonNull(SETTERS.get(find(name, Flag.all()))).accept(settings, text);
    }
  }

  static Flag find(String name, List<Flag> among) {
    return among.stream()
        .filter(flag -> flag.name().equals(name))
        .findFirst()
        .orElseThrow(() -> Flag.unknown(name, among.stream().map(Flag::name).toList()));
  }

  /** Returns those that a single table can have. */
  public static List<Flag> ofTables() {
    return Flag.all().stream()
        .filter(
            flag ->
                flag.scope() == TABLE || List.of("cursor", "query", "limit").contains(flag.name()))
        .toList();
  }

  private static Declaration declare(Flag.Scope scope, String name) {
    return new Declaration(scope, name, "");
  }

  /** A flag in the making. Each method but the first ends it, by saying what its text is. */
  private record Declaration(Flag.Scope scope, String name, String help) {
    Declaration help(String text) {
      return new Declaration(scope, name, text);
    }

    void text(String label, Setter setter) {
      SETTERS.put(new Flag(name, label, help, false, scope, List.of()), setter);
    }

    void many(String label, Setter setter) {
      SETTERS.put(new Flag(name, label, help, true, scope, List.of()), setter);
    }

    void choice(Setter setter, String... words) {
      Setter parsing = parsing(Option.choice("--" + name, "", words), setter);
      SETTERS.put(new Flag(name, "MODE", help, false, scope, List.of(words)), parsing);
    }

    void toggle(BiConsumer<Settings, Boolean> setter) {
      text("", parsing(Option.flag("--" + name, ""), setter));
    }

    void count(int least, int most, BiConsumer<Settings, Integer> setter) {
      String range = least + (most == ANY ? " or more" : " to " + most);
      BiConsumer<Settings, Integer> check =
          (to, n) -> Errors.require(n >= least && n <= most, name, range);
      Option<Integer> number = Option.of("--" + name, "a whole number", "", Integer::valueOf);
      text("N", parsing(number, check.andThen(setter)));
    }

    void time(BiConsumer<Settings, Duration> setter) {
      text("TIME", parsing(Option.duration("--" + name, ""), setter));
    }

    void options(Function<Settings, Map<String, String>> options) {
      many("K=V", (to, text) -> pair(name, "KEY=VALUE", text, options.apply(to)::put));
    }
  }

  private static <T> Setter parsing(Option<T> option, BiConsumer<Settings, T> setter) {
    return (to, text) -> setter.accept(to, option.parse(text));
  }

  private static void transform(
      Settings to,
      String flag,
      String shape,
      String[] pairs,
      BiFunction<String, String, TransformSpec> make) {
    for (String each : pairs) {
      pair(flag, shape, each, (column, value) -> to.transform(make.apply(column, value)));
    }
  }

  private static Duration budget(String text) {
    boolean none = text.matches("0+ *(ms|s|m|min|h)?");
    return none ? Duration.ZERO : Option.duration("--retry-for", "").parse(text);
  }

  private static String[] list(String text) {
    return Option.list("", "").parse(text).toArray(String[]::new);
  }

  private static void pair(
      String flag, String shape, String text, BiConsumer<String, String> setter) {
    String[] pair = text.split("=", 2);
    if (pair.length < 2) {
      throw Errors.usage("--" + flag + " takes " + shape)
          .during("start")
          .hint("See outfall run --help, and outfall connectors for the keys of options.");
    }
    setter.accept(pair[0].strip(), pair[1]);
  }

  /** Splits at the commas that are not within a type's brackets. */
  private static String[] casts(String text) {
    List<String> casts = new ArrayList<>();
    int start = 0;
    for (int at = 0, depth = 0; at < text.length(); at++) {
      depth += text.charAt(at) == '(' ? 1 : text.charAt(at) == ')' ? -1 : 0;
      if (text.charAt(at) == ',' && depth <= 0) {
        casts.add(text.substring(start, at));
        start = at + 1;
      }
    }
    casts.add(text.substring(start));
    return casts.toArray(String[]::new);
  }
}
