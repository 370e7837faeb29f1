package dev.outfall.sqlite;

import dev.outfall.api.OutfallException;
import dev.outfall.api.Resource;
import dev.outfall.api.source.RowWriter;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.StringJoiner;

/** Writes stored rows in the types of a resource. */
final class RowDecoder {
  private static final int LONGEST_SHOWN_KEY = 80;

  private final Resource resource;
  private final Decoder[] decoders;

  RowDecoder(Resource resource, StoredTable table) {
    this.resource = resource;
    decoders = new Decoder[resource.fields().size()];
    Arrays.setAll(
        decoders,
        i -> new Decoder(resource.fields().get(i), Affinity.of(table.columns().get(i).declared())));
  }

  void write(Cursor row, RowWriter out) throws SQLException {
    out.begin();
    try {
      for (int i = 0; i < decoders.length; i++) {
        row.load(i);
        decoders[i].read(row, out.column(i));
      }
    } catch (OutfallException e) {
      throw new OutfallException(e.code(), "in " + name(row) + ", " + e.reason(), e)
          .hint("Mend the value, or leave it out or cast it to BLOB with --query.");
    }
    out.end();
  }

  private String name(Cursor row) throws SQLException {
    StringJoiner key = new StringJoiner(", ", "the row with ", "");
    for (String column : resource.key()) {
      row.load(resource.indexOf(column));
      String text = row.text();
      key.add(column + "=" + text.substring(0, Math.min(text.length(), LONGEST_SHOWN_KEY)));
    }
    return key.setEmptyValue("row " + row.number()).toString();
  }
}
