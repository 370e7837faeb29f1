package dev.outfall.bigtable;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Batch;
import dev.outfall.api.Column;
import dev.outfall.api.ColumnType;
import dev.outfall.api.ErrorCode;
import dev.outfall.api.Operation;
import dev.outfall.api.Options;
import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.Spelling;
import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.api.sink.WritePolicy;
import dev.outfall.async.Entries;
import dev.outfall.async.Entry;
import dev.outfall.async.Service;
import dev.outfall.formats.ValueText;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;

/** Makes a row key of a row's key columns, and a cell of each other column. */
final class RowEncoder implements Service.Encoder {
  // Bigtable has no row without a cell.
  private static final String PLACEHOLDER = "_outfall";
  private static final byte[] PLACEHOLDER_BYTES = PLACEHOLDER.getBytes(UTF_8);
  private static final byte SEPARATOR = '#';
  private static final byte ESCAPE = '\\';

  private final WritePolicy policy;
  private final String family;
  private final int[] keyColumns;
  private final int[] cellColumns;
  private final byte[][] qualifiers;
  private final int timeColumn;
  private final Stamps stamps;
  private final Families families;

  RowEncoder(
      Resource resource, WritePolicy policy, Options options, Stamps stamps, Families families) {
    this.policy = policy;
    this.stamps = stamps;
    this.families = families;
    family = options.get(BigtableFactory.FAMILY);
    keyColumns = policy.key().stream().mapToInt(resource::indexOf).toArray();
    List<String> cells =
        resource.fields().stream()
            .map(Field::getName)
            .filter(name -> !policy.key().contains(name))
            .toList();
    cellColumns = cells.stream().mapToInt(resource::indexOf).toArray();
    qualifiers = cells.stream().map(Mutation::utf8).toArray(byte[][]::new);
    Stream.of(qualifiers).forEach(qualifier -> Limits.checkQualifier(qualifier.length));
    if (cells.contains(PLACEHOLDER)) {
      throw new OutfallException(
              ErrorCode.CONFLICT, "the column name " + PLACEHOLDER + " is reserved")
          .hint("Give the column another name.");
    }
    timeColumn =
        options
            .find(BigtableFactory.TIMESTAMP_COLUMN)
            .map(name -> timeColumn(resource, name))
            .orElse(-1);
    families.require(family, true);
  }

  @Override
  public Entries encode(Batch batch) {
    Column[] columns = batch.columns().toArray(Column[]::new);
    EncodedBuffer out = new EncodedBuffer();
    EncodedBuffer part = new EncodedBuffer();
    // A batch holds each key once, so one time serves all of its rows.
    long now = timeColumn < 0 ? stamps.next() : Steps.NO_TIME;
    return new Entries() {
      @Override
      public Entry of(int row) {
        out.clear();
        if (isBarrier(row)) {
          families.requireOnly(family);
          Steps.end(out, Steps.begin(out, now));
          put(Steps.Kind.TRUNCATE, Steps.NOTHING, out);
          return new Entry(null, Steps.copyOf(out));
        }
        int key = Steps.begin(out, timeColumn < 0 ? now : timeOf(columns[timeColumn], row));
        putKey(columns, row, part, out);
        Limits.checkKey(Steps.end(out, key));
        if (policy.deletes(batch, row)) {
          putDelete(out);
        } else {
          putCells(columns, row, out);
        }
        byte[] change = Steps.copyOf(out);
        return new Entry(Steps.orderOf(change), change);
      }

      @Override
      public boolean isBarrier(int row) {
        return row == 0 && batch.operation(row) == Operation.TRUNCATE;
      }
    };
  }

  private void putKey(Column[] columns, int row, EncodedBuffer part, EncodedBuffer out) {
    if (keyColumns.length == 1) {
      putValue(columns[keyColumns[0]], row, out);
      return;
    }
    for (int i = 0; i < keyColumns.length; i++) {
      if (i > 0) {
        out.putByte(SEPARATOR);
      }
      part.clear();
      putValue(columns[keyColumns[i]], row, part);
      for (int at = 0; at < part.size(); at++) {
        byte next = part.array()[at];
        if (next == SEPARATOR || next == ESCAPE) {
          out.putByte(ESCAPE);
        }
        out.putByte(next);
      }
    }
  }

  private void putCells(Column[] columns, int row, EncodedBuffer out) {
    boolean any = false;
    for (int i = 0; i < cellColumns.length; i++) {
      Column column = columns[cellColumns[i]];
      if (column.isNull(row)) {
        put(Steps.Kind.DELETE_COLUMN, qualifiers[i], out);
      } else {
        int value = Steps.step(out, Steps.Kind.SET, family, qualifiers[i], Steps.NO_TIME);
        putValue(column, row, out);
        Limits.checkCell(Steps.end(out, value));
        any = true;
      }
    }
    if (!any) {
      put(Steps.Kind.SET, PLACEHOLDER_BYTES, out);
    }
  }

  /**
   * Names the known columns too, since the read that finds the others may see a replica that lags.
   */
  private void putDelete(EncodedBuffer out) {
    for (byte[] qualifier : qualifiers) {
      put(Steps.Kind.DELETE_COLUMN, qualifier, out);
    }
    put(Steps.Kind.DELETE_COLUMN, PLACEHOLDER_BYTES, out);
    put(Steps.Kind.DELETE_FAMILY, Steps.NOTHING, out);
  }

  private void put(Steps.Kind kind, byte[] qualifier, EncodedBuffer out) {
    Steps.end(out, Steps.step(out, kind, family, qualifier, Steps.NO_TIME));
  }

  private static void putValue(Column column, int row, EncodedBuffer out) {
    if (column.type() == ColumnType.BINARY) {
      out.put(column, row);
    } else {
      ValueText.write(column, row, out);
    }
  }

  private static long timeOf(Column column, int row) {
    if (column.isNull(row) || column.special(row) != null) {
      throw Limits.bad("the timestamp-column \"" + column.name() + "\" holds no time");
    }
    return Limits.millisOf(Instant.EPOCH.plus(column.getLong(row), ChronoUnit.MICROS));
  }

  private static int timeColumn(Resource resource, String name) {
    List<String> times =
        resource.fields().stream()
            .filter(
                field ->
                    Set.of(ColumnType.INSTANT, ColumnType.TIMESTAMP).contains(ColumnType.of(field)))
            .map(Field::getName)
            .toList();
    if (!times.contains(name)) {
      throw new OutfallException(
              ErrorCode.USAGE,
              "there is no column \"" + name + "\" of timestamps for timestamp-column")
          .hint(Spelling.suggest(name, times) + "Name one, or leave the option out.");
    }
    return resource.indexOf(name);
  }
}
