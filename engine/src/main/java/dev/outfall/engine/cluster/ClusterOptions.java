package dev.outfall.engine.cluster;

import static java.util.Objects.requireNonNull;

import dev.outfall.api.Address;
import dev.outfall.api.Option;
import dev.outfall.api.sink.SinkFactory;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.api.source.Source;
import dev.outfall.engine.ReadMode;
import dev.outfall.engine.config.Flag;
import dev.outfall.engine.config.Flags;
import dev.outfall.engine.config.Settings;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.job.Connectors;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.job.Endpoint;
import dev.outfall.engine.job.IntoTemplate;
import dev.outfall.engine.job.Job;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads a cluster job's options, which are the flags without their dashes. */
public final class ClusterOptions {
  /**
   * All but {@code to.2} and so on, and those that begin with {@code sink.} or {@code
   * dead-letter.}.
   */
  public static final List<String> NAMES =
      Stream.concat(
              Stream.of("to"),
              Flag.all().stream()
                  .filter(flag -> flag.scope() != Flag.Scope.PROCESS)
                  .map(Flag::name))
          .filter(name -> !name.endsWith("-option"))
          .toList();

  private static final Pattern FURTHER = Pattern.compile("to\\.[2-9]");

  private ClusterOptions() {}

  static Address address(Map<String, String> options) {
    String to = options.getOrDefault("to", "");
    if (to.isBlank()) {
      throw Errors.usage("the option to is not set")
          .hint("Give it the destination's address, such as postgresql://me@host/shop.");
    }
    return new Address(to);
  }

  static Job job(SinkFactory factory, Map<String, String> options, ReadMode mode) {
    Supplier<Source> runner = () -> context -> List.of();
    Settings settings = new Settings(Endpoint.ofFresh("the source", runner));
    settings.sinks.add(Endpoint.ofSink(factory, address(options)));
    List<SinkFactory> factories = new ArrayList<>(List.of(factory));
    for (String option : new TreeSet<>(options.keySet())) {
      String value = requireNonNull(options.get(option));
      if (FURTHER.matcher(option).matches()) {
        settings.sinks.add(Endpoint.ofSink(new Address(value)));
        factories.add(Connectors.sinkFactory(new Address(value)));
      } else if (!NAMES.contains(option) && !option.matches("(?s)(sink|dead-letter)\\..*")) {
        throw Flag.unknown(option, NAMES);
      } else if (!option.equals("to")) {
        Flags.set(settings, option, value);
      }
    }
    for (int i = 0; i < factories.size(); i++) {
      for (Map.Entry<String, String> preset : factories.get(i).clusterDefaults().entrySet()) {
        if (!options.containsKey("sink." + preset.getKey())) {
          settings.sinkOptions.putIfAbsent((i + 1) + ":" + preset.getKey(), preset.getValue());
        }
      }
    }
    return settings.job(mode);
  }

  /** Returns the mode that the option {@code write} names. */
  public static WriteMode modeOf(Map<String, String> options) {
    return Flag.mode(requireNonNull(options.get("write")));
  }

  /** Returns one spelling, without secrets, of the address in the option {@code to}. */
  public static String addressOf(Map<String, String> options) {
    Address address = address(options);
    return Connectors.sinkFactory(address).normalize(address);
  }

  /** Returns the columns that the option {@code key} names, if it is set. */
  public static Optional<List<String>> keyOf(Map<String, String> options) {
    return Optional.ofNullable(options.get("key")).map(Option.list("key", "")::parse);
  }

  /** Returns the columns that the option {@code into} routes by. */
  public static List<String> routingOf(Map<String, String> options) {
    return options.containsKey("into")
        ? IntoTemplate.parse(options.get("into")).columns()
        : List.of();
  }

  /** Returns the options with a mode: the user's, else the first of these that can be used. */
  public static Map<String, String> withMode(
      Map<String, String> options, boolean hasKey, WriteMode... preferred) {
    Set<WriteMode> modes = EnumSet.allOf(WriteMode.class);
    for (Destination destination :
        job(Connectors.sinkFactory(address(options)), options, ReadMode.FULL).destinations()) {
      modes.retainAll(destination.capabilities().modes());
      destination.sinks().first.close();
    }
    boolean deletes = options.containsKey("deleted-column");
    boolean keyed = deletes || options.containsKey("version-column");
    modes.removeIf(mode -> keyed && !mode.needsKey());
    List<WriteMode> usable = Stream.of(preferred).filter(modes::contains).toList();
    WriteMode fallback =
        !usable.isEmpty() ? usable.get(0) : keyed ? WriteMode.UPSERT : preferred[0];
    WriteMode chosen =
        usable.stream().filter(mode -> hasKey || !mode.needsKey()).findFirst().orElse(fallback);
    Map<String, String> all = new HashMap<>(options);
    all.putIfAbsent("write", (deletes ? WriteMode.MERGE : chosen).toString());
    return all;
  }
}
