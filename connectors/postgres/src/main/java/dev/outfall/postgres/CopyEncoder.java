package dev.outfall.postgres;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.sink.BatchEncoder;
import dev.outfall.api.sink.EncodedBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Encodes a batch as one whole binary COPY, straight out of its columns. It takes a block of rows
 * that fits the cache, measures them, and then fills them in a column at a time.
 */
final class CopyEncoder implements BatchEncoder {
  private static final byte[] HEADER = {
    'P', 'G', 'C', 'O', 'P', 'Y', '\n', -1, '\r', '\n', 0, 0, 0, 0, 0, 0, 0, 0, 0
  };

  private final List<String> types;
  private final Optional<KeyedRows> keyed;

  /** Takes the types of the columns that the rows are copied into. */
  CopyEncoder(List<String> types, Optional<KeyedRows> keyed) {
    this.types = types;
    this.keyed = keyed;
  }

  @Override
  public void encode(Batch batch, EncodedBuffer out) {
    List<FieldEncoder> fields = new ArrayList<>();
    for (int i = 0; i < types.size(); i++) {
      fields.add(FieldEncoder.of(batch, batch.columns().get(i), types.get(i)));
    }
    keyed.ifPresent(rows -> fields.addAll(FieldEncoder.ofKeyed(batch, rows)));
    if (keyed.isPresent() && KeyedRows.hasUnsent(batch)) {
      Changes changes = batch.changes().orElseThrow();
      fields.add(FieldEncoder.of(batch, changes.unsent().orElseThrow(), "bytea"));
      List<String> key = keyed.get().policy().key();
      for (int i = 0; i < key.size(); i++) {
        int index = batch.resource().indexOf(key.get(i));
        Column former =
            changes.before().isEmpty() ? batch.columns().get(index) : changes.before().get(i);
        fields.add(FieldEncoder.of(batch, former, types.get(index)));
      }
    }
    out.put(HEADER, 0, HEADER.length);
    int[] places = new int[FieldEncoder.BLOCK];
    for (int from = 0; from < batch.rowCount(); from += FieldEncoder.BLOCK) {
      int count = Math.min(FieldEncoder.BLOCK, batch.rowCount() - from);
      Arrays.fill(places, 2);
      for (FieldEncoder field : fields) {
        field.measure(from, count, places);
      }
      beginRows(count, fields.size(), places, out);
      for (FieldEncoder field : fields) {
        field.write(count, out.array(), places);
      }
      out.endRow();
    }
    out.putShort(-1);
    out.seal();
  }

  /** Makes room for rows of these sizes, and turns each size into where its first field goes. */
  private static void beginRows(int count, int fields, int[] places, EncodedBuffer out) {
    for (int i = 0; i < count; i++) {
      int at = out.claim(places[i]);
      out.array()[at] = (byte) (fields >> 8);
      out.array()[at + 1] = (byte) fields;
      places[i] = at + 2;
    }
  }
}
