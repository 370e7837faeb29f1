package dev.outfall.postgres.copy;

import dev.outfall.api.sink.EncodedBuffer;
import dev.outfall.postgres.client.PgSession;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/**
 * One COPY, sent while it is being encoded: the server starts at once, and the bytes are checked
 * and sent while they are in the cache. Closed before its end, it fails the transaction.
 */
public final class CopyStream implements AutoCloseable {
  // The server holds each message whole, and can work on one while the next is on its way.
  private static final int MESSAGE_BYTES = 64 << 10;
  private static final int PIECE_BYTES = 128 << 10;

  private final PgSession session;
  private final EncodedBuffer buffer;
  private final CopyIn copy;
  private long bytes;

  /** What the server took. The CRC is that of the last piece. */
  public record Sent(long rows, long bytes, int crc) {}

  public CopyStream(PgSession session, String sql, EncodedBuffer buffer) {
    this.session = session;
    this.buffer = buffer;
    buffer.clear();
    copy = session.call(open -> open.unwrap(PGConnection.class).getCopyAPI().copyIn(sql));
  }

  public void sendIfFull() {
    if (buffer.size() >= PIECE_BYTES) {
      buffer.seal();
      send();
    }
  }

  /** Sends the rest, which is sealed. */
  public Sent end() {
    int crc = send();
    return new Sent(session.call(open -> copy.endCopy()), bytes, crc);
  }

  @Override
  public void close() {
    if (copy.isActive()) {
      session.call(
          open -> {
            copy.cancelCopy();
            return copy;
          });
    }
  }

  private int send() {
    int crc = session.call(open -> buffer.sendTo(this::write));
    bytes += buffer.size();
    buffer.clear();
    return crc;
  }

  private void write(byte[] piece, int offset, int length) throws SQLException {
    for (int done = 0; done < length; done += MESSAGE_BYTES) {
      copy.writeToCopy(piece, offset + done, Math.min(MESSAGE_BYTES, length - done));
    }
  }
}
