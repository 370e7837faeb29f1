package dev.outfall.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.TableName;
import dev.outfall.api.sink.Progress;
import dev.outfall.api.source.SourceTable;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Names a pipeline, and keeps one that the user did not name from another's tables. */
final class Identity {
  private static final int LONGEST_NAME = 200;

  private Identity() {}

  /** Returns a name that the user chose, if every destination can store it. */
  static String check(String name) {
    Tuning.require(
        !name.isBlank()
            && name.length() <= LONGEST_NAME
            && name.chars().noneMatch(Character::isISOControl),
        "name",
        "1 to " + LONGEST_NAME + " printable characters");
    return name;
  }

  /** Checkpoints are stored under this name, so how it is made must never change. */
  static String derive(
      End<?> from, List<? extends End<?>> to, ReadMode mode, @Nullable IntoTemplate into) {
    List<String> parts = new ArrayList<>();
    for (End<?> end : Stream.concat(Stream.of(from), to.stream()).toList()) {
      Optional<String> address = end.normalized().get();
      if (address.isEmpty() && mode != ReadMode.FULL) {
        throw new OutfallException(
                ErrorCode.USAGE, "the pipeline has no name to keep checkpoints by")
            .hint("Call name(...), since " + end.shown() + " has no address.");
      }
      parts.add(address.orElse(""));
    }
    parts.subList(1, parts.size()).sort(null);
    parts.add(mode.name());
    parts.add(into == null ? "" : Objects.toString(into.schema(), ""));
    parts.add(into == null ? "" : into.table());
    return "auto-" + digest(String.join("\0", parts)).substring(0, 16);
  }

  static String digest(String text) {
    try {
      return HexFormat.of()
          .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Two jobs that differ only in their selection would share one name, and fence each other. */
  static void refuseNarrowerSelection(Job job, Positions own) {
    for (TableName table : own.tables()) {
      if (!job.named() && !job.reading().selection().covers(table)) {
        throw new OutfallException(
                ErrorCode.CONFLICT,
                "the pipeline %s has a checkpoint for %s, which this run leaves out"
                    .formatted(job.name(), table))
            .hint(
                "If this is another job, give it a --name of its own. If it is the same one, pass"
                    + (" --name " + job.name() + ", or reset that table."));
      }
    }
  }

  /** Under a new name, as after a change of host name, every row would be written again. */
  static void refuseOthersTables(Job job, List<Progress> all, List<SourceTable> tables) {
    if (job.named()) {
      return;
    }
    Map<String, String> owners = new HashMap<>();
    for (Progress progress : all) {
      String owner = progress.epoch().pipeline();
      if (!owner.equals(job.name())) {
        Positions theirs = new Positions(progress.checkpoint());
        theirs.destinations().flatMap(Identity::spellings).forEach(name -> owners.put(name, owner));
      }
    }
    for (SourceTable table : tables) {
      TableName name = table.resource().name();
      Optional<String> owner =
          spellings(job.writingOf(name).destinationOf(name))
              .flatMap(spelling -> Stream.ofNullable(owners.get(spelling)))
              .findFirst();
      if (owner.isPresent()) {
        throw new OutfallException(
                ErrorCode.CONFLICT, "the table belongs to the pipeline " + owner.get())
            .about(name)
            .hint(
                "To go on with that pipeline, as after a change of address, pass --name "
                    + owner.get()
                    + ". To write there as a second one, give this one a --name of its own.");
      }
    }
  }

  /** Errs on the side of a refusal, since the sink that knows its own rules is not open yet. */
  private static Stream<String> spellings(TableName table) {
    return Stream.of(table.toString(), table.qualified()).map(n -> n.toLowerCase(Locale.ROOT));
  }
}
