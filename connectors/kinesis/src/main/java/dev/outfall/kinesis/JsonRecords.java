package dev.outfall.kinesis;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.formats.JsonLines;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;

/**
 * Writes each row of one resource as a JSON object, with its operation and id where they belong.
 */
final class JsonRecords {
  static final String OPERATION = "_op";

  private static final String TABLE = "_table";

  private final Resource resource;
  private final boolean history;
  private final boolean keyed;
  private final Optional<String> tableField;
  private final Optional<String> idField;

  JsonRecords(Resource resource, WritePolicy policy, Options options) {
    this.resource = resource;
    history = isHistory(resource);
    keyed = !policy.key().isEmpty();
    tableField = options.find(KinesisFactory.TABLE_FIELD);
    idField = options.find(KinesisFactory.ID_FIELD);
    Set<String> taken = new HashSet<>(Set.of(OPERATION));
    label(true).ifPresent(name -> claim(name, taken));
    idField.ifPresent(name -> claim(name, taken));
  }

  /** Whether the engine has made rows of captured changes, which hold their own operation. */
  static boolean isHistory(Resource resource) {
    int operation = resource.indexOf(OPERATION);
    return operation >= 0
        && ColumnType.of(resource.fields().get(operation)) == ColumnType.TEXT
        && resource.indexOf("_position") >= 0;
  }

  boolean namesTable() {
    return history || tableField.isPresent();
  }

  IntFunction<byte[]> of(Batch batch) {
    JsonLines ofRows = new JsonLines(resource, label(history));
    JsonLines ofChanges = new JsonLines(resource, label(true));
    Column[] columns = batch.columns().toArray(Column[]::new);
    RecordIds ids = idField.isPresent() ? new RecordIds(batch) : null;
    String idName =
        idField
            .map(name -> new String(JsonStringEncoder.getInstance().quoteAsString(name)))
            .orElse("");
    EncodedBuffer json = new EncodedBuffer();
    return row -> {
      json.clear();
      boolean change = !history && batch.operation(row) != Operation.SNAPSHOT;
      (change ? ofChanges : ofRows).encodeRow(columns, row, json);
      if (change) {
        if (resource.indexOf(OPERATION) >= 0) {
          throw new OutfallException(
                  ErrorCode.CONFLICT, "its changes need the field _op, which is also a column")
              .hint("Give the column another name.");
        }
        append(json, OPERATION, batch.operation(row).name().toLowerCase(Locale.ROOT));
        appendUnsent(json, batch.changes().orElseThrow().unsentIn(row));
      }
      if (ids != null) {
        boolean snapshot =
            history
                ? columns[resource.indexOf(OPERATION)].getString(row).equals("snapshot")
                : !change;
        append(json, idName, ids.of(row, json, snapshot ? keyed : history));
      }
      return Arrays.copyOf(json.array(), json.size());
    };
  }

  private Optional<String> label(boolean ofChanges) {
    return tableField.or(
        () -> Optional.of(TABLE).filter(name -> ofChanges && resource.indexOf(name) < 0));
  }

  private void claim(String field, Set<String> taken) {
    if (resource.indexOf(field) >= 0 || !taken.add(field)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "its records already have a field \"" + field + "\"")
          .hint("Choose another name in table-field or id-field.");
    }
  }

  /** A value that was not sent shows as null, which must not be taken for NULL. */
  private void appendUnsent(EncodedBuffer json, BitSet unsent) {
    if (!unsent.isEmpty()) {
      reopen(json);
      json.put(
          unsent.stream()
              .mapToObj(
                  i ->
                      new String(
                          JsonStringEncoder.getInstance()
                              .quoteAsString(resource.fields().get(i).getName())))
              .collect(joining("\",\"", "\"_unchanged\":[\"", "\"]}")));
    }
  }

  private static void append(EncodedBuffer json, String name, String value) {
    reopen(json);
    json.put("\"" + name + "\":\"" + value + "\"}");
  }

  private static void reopen(EncodedBuffer json) {
    json.array()[json.size() - 1] = (byte) (json.size() > 2 ? ',' : ' ');
  }
}
