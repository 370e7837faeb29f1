package dev.outfall.kinesis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.Batch;
import dev.outfall.api.Changes;
import dev.outfall.api.Column;
import dev.outfall.api.sink.EncodedBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.Optional;

/** Makes the ids of one batch's rows: the same for a replay, and different for other rows. */
final class RecordIds {
  private static final int ID_BYTES = 16;

  private final MessageDigest digest = newDigest();
  private final Batch batch;
  private final byte[] table;
  private final Optional<Column> positions;

  RecordIds(Batch batch) {
    this.batch = batch;
    table = batch.resource().name().qualified().getBytes(UTF_8);
    positions = batch.changes().flatMap(Changes::positions);
  }

  /**
   * Digests the table and the row's JSON, and what else tells the row from its twins.
   *
   * @param distinct whether no other row has this JSON, as it holds a key or a change's position
   */
  String of(int row, EncodedBuffer json, boolean distinct) {
    digest.update(table);
    digest.update(json.array(), 0, json.size());
    if (positions.isPresent() && !positions.get().isNull(row)) {
      digest.update(positions.get().getBytes(row));
    } else if (!distinct) {
      Batch.Origin origin = batch.origin();
      digest.update((origin.part() + "#" + (origin.firstRow() + row)).getBytes(UTF_8));
    }
    return hex(digest.digest());
  }

  static String hex(byte[] digest) {
    return HexFormat.of().formatHex(digest, 0, ID_BYTES);
  }

  static MessageDigest newDigest() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("Every JVM has SHA-256", e);
    }
  }
}
