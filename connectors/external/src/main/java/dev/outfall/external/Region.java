package dev.outfall.external;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.SinkContext;
import dev.outfall.async.Entry;
import dev.outfall.async.Sequence;
import dev.outfall.async.Status;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The writers of one region, one for each topic, and the one thread that calls them. */
final class Region {
  private static final Duration GRACE = Duration.ofSeconds(5);

  final String name;
  final Sequence sequence;
  private final WriterClass type;
  private final Options options;
  private final int partition;
  private final ExecutorService thread;
  // Only the region's thread touches it.
  private final Map<String, ExternalStorageWriter> writers = new LinkedHashMap<>();
  private volatile @Nullable Thread worker;
  private volatile @Nullable Future<?> awaited;
  private volatile boolean cancelled;

  Region(String name, WriterClass type, Options options, SinkContext context) {
    this.name = name;
    this.type = type;
    this.options = options;
    partition = context.index();
    thread =
        Executors.newSingleThreadExecutor(
            task -> {
              Thread made = new Thread(() -> serve(task), "outfall-region-" + name);
              made.setDaemon(true);
              made.setContextClassLoader(type.loader());
              worker = made;
              return made;
            });
    sequence = new Sequence(this::put, ExternalFactory.rules(options, context.writers()), context);
  }

  /** Starts to make a topic's writer, unless it has one. Running the result waits for that. */
  Runnable configure(String topic) {
    return start("configure", () -> writers.computeIfAbsent(topic, this::newWriter));
  }

  /** Starts to flush and close the writers of some topics. Running the result waits for that. */
  Runnable finish(Predicate<String> topics) {
    return start("flush or close", () -> finishNow(topics));
  }

  /** Ends every wait for this region. */
  void cancel() {
    sequence.close();
    cancelled = true;
    Future<?> call = awaited;
    if (call != null) {
      call.cancel(false);
    }
  }

  /** Interrupts a call that is under way. The thread then finishes the writers that are left. */
  void stop() {
    cancel();
    thread.shutdownNow();
  }

  /** Waits a little for those writers, so that a hung one does not hold up the end of a run. */
  void awaitEnd() {
    try {
      if (worker != null) {
        worker.join(GRACE.toMillis());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void serve(Runnable calls) {
    calls.run();
    Thread.interrupted();
    while (!writers.isEmpty()) {
      try {
        finishNow(topic -> true);
      } catch (RuntimeException e) {
        // Their epoch has failed already, and that failure is the one to report.
      }
    }
  }

  private ExternalStorageWriter newWriter(String topic) {
    Properties properties = new Properties();
    properties.putAll(options.under(ExternalFactory.PROPERTIES));
    ExternalStorageWriter writer = type.newInstance();
    try {
      writer.configure(properties, topic, partition, name);
      return writer;
    } catch (RuntimeException e) {
      try {
        writer.close();
      } catch (IOException | RuntimeException also) {
        e.addSuppressed(also);
      }
      throw e;
    }
  }

  private void finishNow(Predicate<String> topics) {
    for (String topic : writers.keySet().stream().filter(topics).toList()) {
      try (ExternalStorageWriter writer = requireNonNull(writers.remove(topic))) {
        writer.flush();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private CompletableFuture<Status> put(String topic, List<Entry> entries) {
    // A call that has timed out may still run, and its retry then waits behind it.
    return CompletableFuture.supplyAsync(
        () -> {
          List<ExternalStorageRecord> records = new ArrayList<>(entries.size());
          entries.forEach(entry -> records.add(ExternalStorageRecord.unpack(entry)));
          try {
            requireNonNull(writers.get(topic)).batchPut(records);
            return Status.ACCEPTED;
          } catch (Exception e) {
            // Checked ones too, as writers in other languages throw them.
            return Status.retry(reasonOf(e));
          }
        },
        thread);
  }

  private Runnable start(String what, Runnable work) {
    CompletableFuture<Void> done = CompletableFuture.runAsync(work, thread);
    return () -> await(what, done);
  }

  private void await(String what, CompletableFuture<Void> done) {
    try {
      awaited = done;
      if (cancelled) {
        done.cancel(false);
      }
      done.get(options.get(ExternalFactory.TIMEOUT).toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      Throwable cause = requireNonNullElse(e.getCause(), e);
      boolean wrong =
          cause instanceof UnsupportedOperationException
              || cause instanceof LinkageError
              || (cause instanceof OutfallException known && known.code() == ErrorCode.USAGE);
      throw new OutfallException(
          wrong ? ErrorCode.USAGE : ErrorCode.UNAVAILABLE,
          what + " failed (" + reasonOf(cause) + ")",
          cause);
    } catch (TimeoutException e) {
      throw new OutfallException(ErrorCode.UNAVAILABLE, what + " took longer than call-timeout", e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw OutfallException.stopped(e);
    } catch (CancellationException e) {
      throw OutfallException.stopped(e);
    }
  }

  private static String reasonOf(Throwable thrown) {
    return thrown instanceof OutfallException known ? known.reason() : thrown.toString();
  }
}
