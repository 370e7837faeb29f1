package dev.outfall.async;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Option;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** The options that every sink on this toolkit takes, under the limits of one service. */
public final class AsyncOptions {
  static final Option<Integer> BATCH_SIZE =
      count("maxBatchSize", "The most entries in one request.", 500);
  static final Option<Integer> IN_FLIGHT =
      count("maxInFlightRequests", "A further request waits until one of this many completes.", 50);
  static final Option<Integer> BUFFERED =
      count(
          "maxBufferedRequests",
          "The most entries that wait to be sent. A full buffer stops the source.",
          10_000);
  static final Option<Long> BATCH_BYTES =
      Option.size("maxBatchSizeInBytes", "The most bytes in one request.").withDefault("5MiB");
  static final Option<Integer> TIME_IN_BUFFER =
      count(
          "maxTimeInBufferMS",
          "Once an entry has waited this many milliseconds, the whole buffer is sent.",
          5_000);
  static final Option<Long> RECORD_BYTES =
      Option.size("maxRecordSizeInBytes", "A larger entry is a bad row.").withDefault("1MiB");
  static final Option<Boolean> FAIL_ON_ERROR =
      Option.flag("failOnError", "Fails at the first error, instead of trying again.")
          .withDefault("false");
  static final Option<Long> BUFFER_BYTES =
      Option.size(
              "maxBufferSizeInBytes",
              "The most bytes that are not yet acknowledged, in flight or waiting.")
          .withDefault("64MiB");
  static final Option<Integer> TIMEOUT =
      count(
          "requestTimeoutMS",
          "A request without an answer after this many milliseconds has failed.",
          30_000);
  static final Option<Integer> RETRY_BUDGET =
      count(
          "retryBudgetMS",
          "An entry that still fails after this many milliseconds fails the run.",
          120_000);
  static final Option<Boolean> ORDERED =
      Option.flag(
              "ordered", "Sends an entry only once the one before it with its key is acknowledged.")
          .withDefault("true");

  // So that the size of a chunk fits in an int.
  private static final long LARGEST_ENTRY = 1 << 30;

  private static final List<Option<?>> ALL =
      List.of(
          BATCH_SIZE,
          IN_FLIGHT,
          BUFFERED,
          BATCH_BYTES,
          TIME_IN_BUFFER,
          RECORD_BYTES,
          FAIL_ON_ERROR,
          BUFFER_BYTES,
          TIMEOUT,
          RETRY_BUDGET,
          ORDERED);

  private final int requestEntries;
  private final long requestBytes;
  private final long entryBytes;
  private final Map<String, String> defaults = new HashMap<>();

  /** Takes the most that the service allows. A usual default that lies above it is lowered. */
  public AsyncOptions(int requestEntries, long requestBytes, long entryBytes) {
    this.requestEntries = requestEntries;
    this.requestBytes = requestBytes;
    this.entryBytes = Math.min(Math.min(entryBytes, requestBytes), LARGEST_ENTRY);
    lowerDefault(BATCH_SIZE, requestEntries);
    lowerDefault(BATCH_BYTES, requestBytes);
    lowerDefault(RECORD_BYTES, this.entryBytes);
  }

  /** Returns these options with other defaults, by name and as a user would write them. */
  public AsyncOptions withDefaults(Map<String, String> others) {
    Options.of(ALL, others);
    AsyncOptions changed = new AsyncOptions(requestEntries, requestBytes, entryBytes);
    changed.defaults.putAll(defaults);
    changed.defaults.putAll(others);
    return changed;
  }

  /** Returns what a factory declares: its own options, and then these. */
  public List<Option<?>> after(Option<?>... own) {
    return Stream.<Option<?>>concat(Stream.of(own), ALL.stream().map(this::own)).toList();
  }

  /** Refuses values that contradict each other, or that the service does not allow. */
  public Settings read(Options options) {
    Settings settings = new Settings(this, options);
    withinLimit(BATCH_SIZE, settings.maxBatchSize, requestEntries);
    withinLimit(BATCH_BYTES, settings.maxBatchSizeInBytes, requestBytes);
    withinLimit(RECORD_BYTES, settings.maxRecordSizeInBytes, entryBytes);
    fits(options, BATCH_SIZE, BUFFERED);
    fits(options, RECORD_BYTES, BATCH_BYTES);
    fits(options, BATCH_BYTES, BUFFER_BYTES);
    if (settings.failOnError) {
      options.refuseInert(RETRY_BUDGET, "failOnError allows no second try");
    }
    return settings;
  }

  <T> Option<T> own(Option<T> option) {
    String text = defaults.get(option.name());
    return text == null ? option : option.withDefault(text);
  }

  private void lowerDefault(Option<? extends Number> option, long limit) {
    if (option.parse(option.defaultText().orElseThrow()).longValue() > limit) {
      defaults.put(option.name(), Long.toString(limit));
    }
  }

  private <N extends Number> void fits(Options options, Option<N> inner, Option<N> outer) {
    long small = options.get(own(inner)).longValue();
    long large = options.get(own(outer)).longValue();
    if (small > large) {
      throw new OutfallException(
              ErrorCode.USAGE,
              String.format(
                  Locale.ROOT,
                  "%s (%,d) is more than %s (%,d)",
                  inner.name(),
                  small,
                  outer.name(),
                  large))
          .hint("Lower " + inner.name() + ", or raise " + outer.name() + ".");
    }
  }

  private static void withinLimit(Option<?> option, long value, long limit) {
    if (value > limit) {
      throw new OutfallException(
              ErrorCode.USAGE,
              String.format(
                  Locale.ROOT,
                  "%s is %,d, and the service allows %,d",
                  option.name(),
                  value,
                  limit))
          .hint("Lower it.");
    }
  }

  private static Option<Integer> count(String name, String help, int usual) {
    return Option.integer(name, help, 1, Integer.MAX_VALUE).withDefault(Integer.toString(usual));
  }
}
