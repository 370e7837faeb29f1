package dev.outfall.engine;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Spelling;
import dev.outfall.api.sink.WriteMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The settings of a pipeline by the names of their flags, for all who are given them as text. */
final class Flags {
  private static final String[] MODES =
      Stream.of(WriteMode.values()).map(WriteMode::toString).toArray(String[]::new);
  private static final Map<String, BiConsumer<Pipeline, String>> ALL =
      Map.ofEntries(
          flag(Option.text("--table", ""), Pipeline::table),
          flag(Option.text("--query", ""), Pipeline::query),
          flag(Option.text("--into", ""), Pipeline::into),
          flag(
              Option.choice("--read", "", "full", "incremental", "cdc"),
              (pipeline, word) -> pipeline.read(ReadMode.valueOf(word.toUpperCase(Locale.ROOT)))),
          flag(Option.text("--cursor", ""), Pipeline::cursor),
          toggle("--follow", Pipeline::follow),
          flag(Option.text("--write", ""), (pipeline, word) -> pipeline.write(mode(word))),
          flag(
              Option.list("--key", ""),
              (pipeline, key) -> pipeline.key(key.toArray(String[]::new))),
          flag(Option.text("--version-column", ""), Pipeline::versionColumn),
          flag(Option.text("--deleted-column", ""), Pipeline::deletedColumn),
          toggle("--resync", Pipeline::resync),
          toggle("--soft-delete", Pipeline::softDelete),
          flag(count("--parallelism"), Pipeline::parallelism),
          flag(count("--batch-rows"), Pipeline::batchRows),
          flag(Option.size("--batch-bytes", ""), Pipeline::batchBytes),
          flag(Option.duration("--flush-interval", ""), Pipeline::flushInterval),
          flag(count("--commit-rows"), Pipeline::commitRows),
          flag(Option.duration("--poll-interval", ""), Pipeline::pollInterval),
          flag(
              Option.text("--retry-for", ""),
              (pipeline, text) ->
                  pipeline.retryFor(
                      text.matches("0+ *(ms|s|m|min|h)?")
                          ? Duration.ZERO
                          : Option.duration("--retry-for", "").parse(text))),
          flag(Option.text("--name", ""), Pipeline::name),
          flag(Option.of("--state", "a folder", "", Path::of), Pipeline::state),
          flag(Option.text("--dead-letter", ""), Pipeline::deadLetter),
          toggle("--skip-bad-rows", Pipeline::skipBadRows),
          flag(count("--max-rejected"), Pipeline::maxRejected),
          flag(count("--max-destinations"), Pipeline::maxDestinations),
          flag(count("--max-open-destinations"), Pipeline::maxOpenDestinations),
          flag(
              Option.duration("--destination-idle-timeout", ""), Pipeline::destinationIdleTimeout));

  private Flags() {}

  static void set(Pipeline pipeline, String name, String text) {
    String[] dotted = name.split("\\.", 2);
    switch (dotted.length == 2 ? dotted[0] : "") {
      case "source" -> pipeline.sourceOption(dotted[1], text);
      case "sink" -> pipeline.sinkOption(dotted[1], text);
      case "dead-letter" -> pipeline.deadLetterOption(dotted[1], text);
      default ->
          Optional.ofNullable(ALL.get(name))
              .orElseThrow(() -> unknown(name, ALL.keySet()))
              .accept(pipeline, text);
    }
  }

  static WriteMode mode(String word) {
    return WriteMode.valueOf(
        Option.choice("--write", "", MODES).parse(word).toUpperCase(Locale.ROOT));
  }

  static OutfallException unknown(String name, Collection<String> known) {
    return new OutfallException(ErrorCode.USAGE, "there is no option \"" + name + "\"")
        .hint(
            Spelling.suggest(name, known)
                + "The options are: "
                + String.join(", ", new TreeSet<>(known))
                + ". A connector's is sink.KEY.");
  }

  private static <T> Map.Entry<String, BiConsumer<Pipeline, String>> flag(
      Option<T> option, BiConsumer<Pipeline, T> setting) {
    return Map.entry(
        option.name().substring(2),
        (pipeline, text) -> setting.accept(pipeline, option.parse(text)));
  }

  private static Map.Entry<String, BiConsumer<Pipeline, String>> toggle(
      String name, Consumer<Pipeline> setting) {
    return flag(
        Option.flag(name, ""),
        (pipeline, on) -> {
          if (on) {
            setting.accept(pipeline);
          }
        });
  }

  private static Option<Integer> count(String flag) {
    return Option.of(flag, "a whole number", "", Integer::valueOf);
  }
}
