package dev.outfall.engine.error;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Spelling;
import dev.outfall.api.TableName;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.function.Function;
import java.util.function.Supplier;

/** Makes errors that a user can act on, and turns any other throwable into one. */
public final class Errors {
  private Errors() {}

  /** Refuses what the user has asked for. */
  public static OutfallException usage(String reason) {
    return new OutfallException(ErrorCode.USAGE, reason);
  }

  /** Refuses a run because of what the source or a destination holds. */
  public static OutfallException conflict(String reason) {
    return new OutfallException(ErrorCode.CONFLICT, reason);
  }

  public static OutfallException badRow(String reason) {
    return new OutfallException(ErrorCode.BAD_ROW, reason);
  }

  /** Throws an error on, unless it is of one row. */
  public static void requireBadRow(OutfallException error) {
    if (error.code() != ErrorCode.BAD_ROW) {
      throw error;
    }
  }

  public static OutfallException typed(Throwable thrown) {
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

  public static <T> T explained(Supplier<T> step, Function<Throwable, OutfallException> explain) {
    try {
      return step.get();
    } catch (RuntimeException | VirtualMachineError e) {
      throw explain.apply(e);
    }
  }

  public interface IoWork<T> {
    T run() throws IOException;
  }

  /** Does some I/O whose fault {@link #typed} can explain well enough. */
  public static <T> T unchecked(IoWork<T> work) {
    try {
      return work.run();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Refuses a setting whose value is out of range. */
  public static void require(boolean holds, String setting, String range) {
    if (!holds) {
      throw usage("it takes " + range).during("set " + setting);
    }
  }

  /** Returns a hint for a word that is not among some: the nearest, and then all after a lead. */
  public static String among(String word, Collection<String> known, String lead) {
    return Spelling.suggest(word, known) + lead + String.join(", ", known) + ".";
  }

  /** Returns the message without its hint. */
  public static String firstLine(OutfallException error) {
    return error.getMessage().lines().findFirst().orElse("");
  }

  /** Returns the command that forgets one table's checkpoint, for a hint. */
  public static String resetOf(TableName table) {
    return "outfall reset with the same arguments and --table " + table;
  }
}
