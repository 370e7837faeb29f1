package dev.outfall.jdbc.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.sink.SinkContext;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Whose a part is: a table in which one of many writers has staged rows. It is kept as that table's
 * comment, so that what will never commit can be found.
 *
 * @param table as SQL names it
 * @param epoch the earliest in which it can commit
 */
public record PartNote(String table, Epoch epoch, boolean checkpointed, Instant stagedAt) {
  public static final String PREFIX = "_outfall_part_";
  private static final Pattern COMMENT =
      Pattern.compile(
          "Staged by Outfall \\(1\\): pipeline (\\S*) lineage (\\S*) epoch (\\d{1,19}) (stream|batch) at (\\d{1,18})");

  public static String newName() {
    return PREFIX + UUID.randomUUID().toString().replace("-", "");
  }

  /** Returns the comment for a part that this writer makes now, as a literal. */
  public static String comment(SinkContext writer) {
    Epoch epoch = writer.epoch().orElseThrow();
    // Encoded, the names hold no blank and no quote.
    return "'Staged by Outfall (1): pipeline %s lineage %s epoch %s %s at %s'"
        .formatted(
            URLEncoder.encode(epoch.pipeline(), UTF_8),
            URLEncoder.encode(epoch.lineage(), UTF_8),
            epoch.number(),
            writer.checkpointed() ? "stream" : "batch",
            writer.clock().instant().getEpochSecond());
  }

  public static Optional<PartNote> parse(String table, @Nullable String comment) {
    Matcher note = COMMENT.matcher(String.valueOf(comment));
    if (!note.matches()) {
      return Optional.empty();
    }
    Epoch epoch =
        new Epoch(
            URLDecoder.decode(note.group(1), UTF_8),
            URLDecoder.decode(note.group(2), UTF_8),
            Long.parseLong(note.group(3)));
    Instant stagedAt = Instant.ofEpochSecond(Long.parseLong(note.group(5)));
    return Optional.of(new PartNote(table, epoch, note.group(4).equals("stream"), stagedAt));
  }

  /** Makes the refusal of a commit whose parts are not as their writers left them. */
  public static OutfallException gone(String detail) {
    return new OutfallException(
            ErrorCode.INTEGRITY, "rows that were staged for this commit are gone (" + detail + ")")
        .hint("Write them again from the source, and leave tables named " + PREFIX + "* alone.");
  }
}
