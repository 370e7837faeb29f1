package dev.outfall.engine;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Says in an error which end of the pipeline it came from, and which table.
 *
 * @param conceals whether the source's errors may hold values that must not be shown
 */
record Endpoints(String source, String sink, boolean conceals) {
  Endpoints to(String other) {
    return new Endpoints(source, other, conceals);
  }

  /** Returns what hears the source's warnings. */
  Consumer<String> ofSource(Consumer<String> warnings) {
    return conceals ? warning -> warnings.accept(Concealment.of(warning)) : warnings;
  }

  OutfallException reading(Throwable thrown) {
    OutfallException error = conceals ? Concealment.of(typed(thrown)) : typed(thrown);
    // A file is its own table, and naming both would stutter.
    Optional<String> table =
        error.tableName().map(TableName::toString).filter(name -> !source.contains(name + "."));
    return error.during("read " + table.map(name -> name + " from ").orElse("") + source);
  }

  OutfallException writing(Throwable thrown) {
    OutfallException error = typed(thrown);
    return error.during(
        "write " + error.tableName().map(name -> name + " ").orElse("") + "to " + sink);
  }

  OutfallException reading(Throwable thrown, TableName table) {
    return reading(typed(thrown).about(table));
  }

  OutfallException writing(Throwable thrown, TableName table) {
    return writing(typed(thrown).about(table));
  }

  static <T> T attempt(Supplier<T> step, Function<Throwable, OutfallException> explain) {
    try {
      return step.get();
    } catch (RuntimeException | VirtualMachineError e) {
      throw explain.apply(e);
    }
  }

  static OutfallException typed(Throwable thrown) {
    if (thrown instanceof OutfallException error) {
      return error;
    }
    if (thrown instanceof UncheckedIOException io) {
      return new OutfallException(ErrorCode.IO, String.valueOf(io.getCause()), io);
    }
    if (thrown instanceof OutOfMemoryError
        || thrown instanceof org.apache.arrow.memory.OutOfMemoryException) {
      return new OutfallException(ErrorCode.IO, "there is not enough memory", thrown)
          .hint("Lower --parallelism or --batch-bytes, or give the JVM more.");
    }
    if (thrown instanceof NoClassDefFoundError
        && thrown.getCause() instanceof ClassNotFoundException missing) {
      return new OutfallException(
              ErrorCode.USAGE, "the class " + missing.getMessage() + " is missing", thrown)
          .hint("Add its jar with --plugin, or to the class path.");
    }
    return new OutfallException(ErrorCode.INTERNAL, thrown.toString(), thrown);
  }
}
