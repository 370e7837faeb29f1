package dev.outfall.engine.deadletter;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ColumnType;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.internal.PlainJson;
import dev.outfall.api.sink.Epoch;
import dev.outfall.api.source.RowWriter;
import dev.outfall.engine.job.Destination;
import dev.outfall.engine.write.BadRow;
import dev.outfall.engine.write.SinkSession;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A dead letter, as its fields are stored. Those that hold JSON are its text here.
 *
 * @param fields by name, in the order of {@link #RESOURCE}
 * @param line where it stands in the file that it was read from, or 0
 */
public record DeadLetter(Map<String, @Nullable Object> fields, int line) {
  static final int VERSION = 1;

  /** The operation, and the version, of a line which says that its epoch's rows did not arrive. */
  static final String ABORT = "abort";

  static final int ABORT_VERSION = 2;

  static final Resource RESOURCE =
      Resource.of(
          "dead_letters",
          ColumnType.TEXT.field("pipeline", false),
          ColumnType.TEXT.field("table", false),
          ColumnType.TEXT.field("destination", true),
          ColumnType.TEXT.field("rejected_by", true),
          ColumnType.TEXT.field("op", false),
          ColumnType.JSON.field("key", true),
          ColumnType.TEXT.field("position", true),
          ColumnType.INSTANT.field("rejected_at", false),
          ColumnType.TEXT.field("error", false),
          ColumnType.JSON.field("row", true),
          ColumnType.TEXT.field("raw", true),
          ColumnType.TEXT.field("id", false),
          ColumnType.TEXT.field("epoch", false),
          ColumnType.TEXT.field("digest", false),
          ColumnType.INT32.field("version", false));

  static DeadLetter of(BadRow bad, SinkSession session) {
    Epoch epoch = session.context.currentEpoch();
    Instant now = session.context.clock().instant();
    String key = session.destination.key();
    Map<String, @Nullable Object> row = bad.row();
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    fields.put("pipeline", epoch.pipeline());
    fields.put("table", bad.table());
    fields.put("destination", bad.destination());
    fields.put("rejected_by", key.isEmpty() || bad.atSource() ? null : session.destination.shown());
    fields.put("op", bad.operation().name().toLowerCase(Locale.ROOT));
    fields.put("key", row == null || bad.key().isEmpty() ? null : BadRow.pick(row, bad.key()));
    fields.put("position", bad.position());
    fields.put("rejected_at", now.truncatedTo(ChronoUnit.MICROS));
    fields.put("error", bad.error());
    fields.put("row", row);
    fields.put("raw", bad.raw());
    fields.put("id", UUID.randomUUID().toString());
    fields.put("epoch", tag(key, epoch));
    fields.put("digest", BadRow.digest(row != null ? row : Map.of("", String.valueOf(bad.raw()))));
    fields.put("version", VERSION);
    return new DeadLetter(fields, 0);
  }

  /** Makes the line that takes back the letters of a destination's current epoch. */
  static DeadLetter abort(SinkSession session) {
    String why =
        "the run that wrote these letters is not known to have committed; if its rows did arrive, remove this line";
    BadRow none =
        new BadRow("*", null, Operation.SNAPSHOT, List.of(), null, why, null, null, false);
    Map<String, @Nullable Object> fields = new LinkedHashMap<>(of(none, session).fields);
    fields.put("op", ABORT);
    fields.put("version", ABORT_VERSION);
    return new DeadLetter(fields, 0);
  }

  public boolean isAbort() {
    return text("op").equals(ABORT);
  }

  /** Names an epoch of the destination with this {@link Destination#key}. */
  public static String tag(String key, Epoch epoch) {
    return (key.isEmpty() ? "" : key + "/") + epoch.lineage() + ":" + epoch.number();
  }

  static String keyOf(String tag) {
    return tag.substring(0, Math.max(0, tag.indexOf('/')));
  }

  static boolean isFirst(String tag) {
    return tag.endsWith(":0");
  }

  /** Whether its row is missing from a destination. */
  public boolean concerns(Destination destination) {
    return fields.get("rejected_by") == null || keyOf(text("epoch")).equals(destination.key());
  }

  /** Returns a field's text, which is empty if it is missing. */
  public String text(String name) {
    Object value = fields.get(name);
    return value == null ? "" : PlainJson.plain(value);
  }

  /** Is the same for a row that is read and rejected again. */
  public String fingerprint() {
    return BadRow.digest(BadRow.pick(fields, List.of("table", "op", "position", "digest")));
  }

  String toJson() {
    Map<String, @Nullable Object> shown = new LinkedHashMap<>(fields);
    shown.remove(fields.get("row") == null ? "row" : "raw");
    shown.remove("rejected_by", null);
    return PlainJson.of(shown);
  }

  /** Writes a row that any sink can take, whatever made this one bad. */
  void writeTo(RowWriter out) {
    out.begin();
    int index = 0;
    for (Object value : fields.values()) {
      Object held = value instanceof Map ? PlainJson.of(value) : value;
      if (value instanceof String text) {
        held = new String(text.replace("\0", "\\u0000").getBytes(UTF_8), UTF_8);
      }
      out.column(index++).put(held);
    }
    out.end();
  }
}
