package dev.outfall.engine.config;

import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.WriteMode;
import dev.outfall.engine.error.Errors;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;

/**
 * One setting of a pipeline, declared once for the command line, pipeline files, Flink, Spark and
 * the reference. {@link Pipeline#set} takes it by name.
 *
 * @param name without dashes
 * @param label stands for its value in help; empty for one that is on or off
 * @param words the only values that it takes, if they are few
 */
public record Flag(
    String name, String label, String help, boolean repeatable, Scope scope, List<String> words) {
  /** Where a setting can be given. */
  public enum Scope {
    /** Only where Outfall reads the source itself. */
    PROCESS,
    /** On Flink and Spark too. */
    JOB,
    /** There, and for single tables. */
    TABLE
  }

  /** Returns all, in the order in which help lists them. */
  public static List<Flag> all() {
    return List.copyOf(Flags.SETTERS.keySet());
  }

  public static WriteMode mode(String word) {
    return WriteMode.valueOf(
        Option.choice("--write", "", Flags.MODES).parse(word).toUpperCase(Locale.ROOT));
  }

  public static OutfallException unknown(String name, Collection<String> known) {
    return Errors.usage("there is no option \"" + name + "\"")
        .hint(
            Errors.among(name, new TreeSet<>(known), "The options are: ")
                + " Give an option of the connector as sink.KEY.");
  }
}
