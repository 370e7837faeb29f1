package dev.outfall.engine.job;

import dev.outfall.engine.ReadMode;
import dev.outfall.engine.error.Errors;
import dev.outfall.engine.value.Digest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The name under which a pipeline keeps its checkpoints.
 *
 * @param named whether the user chose the name, and so answers for what it owns
 * @param state the folder for checkpoints that a destination cannot hold
 */
public record PipelineId(String name, boolean named, Optional<Path> state) {
  private static final int LONGEST_NAME = 200;

  /** Returns a name that the user chose, if every destination can store it. */
  public static String check(String name) {
    boolean printable = !name.isBlank() && name.chars().noneMatch(Character::isISOControl);
    String range = "1 to " + LONGEST_NAME + " printable characters";
    Errors.require(printable && name.length() <= LONGEST_NAME, "name", range);
    return name;
  }

  /** Checkpoints are stored under this name, so how it is made must never change. */
  public static String derive(
      Endpoint<?> from,
      List<? extends Endpoint<?>> to,
      ReadMode mode,
      @Nullable IntoTemplate into) {
    List<String> parts = new ArrayList<>();
    for (Endpoint<?> endpoint : Stream.concat(Stream.of(from), to.stream()).toList()) {
      Optional<String> address = endpoint.normalized().get();
      if (address.isEmpty() && mode != ReadMode.FULL) {
        throw Errors.usage("the pipeline has no name to keep checkpoints by")
            .hint("Call name(...), since " + endpoint.shown() + " has no address.");
      }
      parts.add(address.orElse(""));
    }
    parts.subList(1, parts.size()).sort(null);
    parts.add(mode.name());
    parts.add(into == null ? "" : Objects.toString(into.schema(), ""));
    parts.add(into == null ? "" : into.table());
    return "auto-" + Digest.sha256(String.join("\0", parts)).substring(0, 16);
  }
}
