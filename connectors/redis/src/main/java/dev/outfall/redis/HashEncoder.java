package dev.outfall.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.Operation;
import dev.outfall.api.Resource;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.async.Entries;
import dev.outfall.async.Entry;
import dev.outfall.async.Service;
import dev.outfall.formats.ValueText;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Turns each row of one table into the commands that make its hash equal to it. */
final class HashEncoder implements Service.Encoder {
  private static final byte[] HSET = Resp.word("HSET");
  private static final byte[] HDEL = Resp.word("HDEL");
  private static final byte[] UNLINK = Resp.word("UNLINK");
  private static final byte[] MULTI = Resp.command(List.of("MULTI"));
  private static final byte[] EXEC = Resp.command(List.of("EXEC"));

  private final WritePolicy policy;
  private final String prefix;
  private final byte[] prefixBytes;
  private final int[] keyColumns;
  private final byte[][] fields;

  HashEncoder(Resource resource, WritePolicy policy) {
    this.policy = policy;
    prefix = prefixOf(resource.name().toString());
    prefixBytes = prefix.getBytes(UTF_8);
    keyColumns = policy.key().stream().mapToInt(resource::indexOf).toArray();
    fields =
        resource.fields().stream().map(field -> Resp.word(field.getName())).toArray(byte[][]::new);
  }

  /** Returns how a table's keys begin. It is no prefix of another table's. */
  static String prefixOf(String table) {
    return escape(table) + ":";
  }

  /** Returns the pattern of the keys that an entry removes, if it is a truncate. */
  static Optional<String> truncated(Entry entry) {
    byte[] data = entry.data();
    return data[0] == '*'
        ? Optional.empty()
        : Optional.of(new String(data, 1, data.length - 1, UTF_8));
  }

  static int repliesTo(Entry entry) {
    byte[] data = entry.data();
    return data.length > MULTI.length
            && Arrays.equals(data, 0, MULTI.length, MULTI, 0, MULTI.length)
        ? 4
        : 1;
  }

  @Override
  public Entries encode(Batch batch) {
    return new Commands(batch);
  }

  private static String escape(String part) {
    return part.replace("%", "%25").replace(":", "%3A");
  }

  private final class Commands implements Entries {
    private final Batch batch;
    private final Column[] columns;
    private final boolean changes;
    private final EncodedBuffer out = new EncodedBuffer();
    private final EncodedBuffer key = new EncodedBuffer();
    private final EncodedBuffer text = new EncodedBuffer();

    Commands(Batch batch) {
      this.batch = batch;
      columns = batch.columns().toArray(Column[]::new);
      changes = batch.changes().isPresent();
    }

    @Override
    public boolean isBarrier(int row) {
      return changes && batch.operation(row) == Operation.TRUNCATE;
    }

    @Override
    public Entry of(int row) {
      if (isBarrier(row)) {
        return new Entry(
            null, ("T" + prefix.replaceAll("[*?\\[\\]\\\\]", "\\\\$0") + "*").getBytes(UTF_8));
      }
      writeKey(row);
      out.clear();
      if (policy.deletes(batch, row)) {
        begin(UNLINK, 0);
      } else {
        writeHash(row);
      }
      return new Entry(
          new String(key.array(), 0, key.size(), StandardCharsets.ISO_8859_1), Resp.copyOf(out));
    }

    private void writeKey(int row) {
      key.clear();
      Resp.put(prefixBytes, key);
      if (keyColumns.length == 1) {
        ValueText.write(columns[keyColumns[0]], row, key);
        return;
      }
      for (int i = 0; i < keyColumns.length; i++) {
        key.put((i == 0 ? "" : ":") + escape(ValueText.of(columns[keyColumns[i]], row)));
      }
    }

    /** A NULL is a field that is not there, so it takes a second command, in one transaction. */
    private void writeHash(int row) {
      int nulls = 0;
      for (Column column : columns) {
        nulls += column.hasNulls() && column.isNull(row) ? 1 : 0;
      }
      if (nulls > 0) {
        Resp.put(MULTI, out);
      }
      begin(HSET, 2 * (columns.length - nulls));
      for (int i = 0; i < columns.length; i++) {
        if (nulls == 0 || !columns[i].isNull(row)) {
          Resp.put(fields[i], out);
          writeValue(columns[i], row);
        }
      }
      if (nulls > 0) {
        begin(HDEL, nulls);
        for (int i = 0; i < columns.length; i++) {
          if (columns[i].isNull(row)) {
            Resp.put(fields[i], out);
          }
        }
        Resp.put(EXEC, out);
      }
    }

    private void writeValue(Column column, int row) {
      if (column.type().width() < 0) {
        Resp.word(column, row, out);
      } else {
        text.clear();
        ValueText.write(column, row, text);
        Resp.word(text.array(), text.size(), out);
      }
    }

    private void begin(byte[] command, int wordsAfterKey) {
      Resp.begin(2 + wordsAfterKey, out);
      Resp.put(command, out);
      Resp.word(key.array(), key.size(), out);
    }
  }
}
