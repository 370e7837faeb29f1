package dev.outfall.postgres.log;

import dev.outfall.jdbc.log.LogPoint;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Instant;
import org.postgresql.replication.LogSequenceNumber;

/**
 * A point of one database's log. Every transaction that committed before it has been read.
 *
 * @param database names it by the system's identifier, which a standby shares
 */
public record WalPoint(String database, int timeline, long place, Instant time)
    implements LogPoint<WalPoint> {
  /** Reads a place as the server spells it. */
  public static long parse(String lsn) {
    return LogSequenceNumber.valueOf(lsn).asLong();
  }

  static String text(long lsn) {
    return LogSequenceNumber.valueOf(lsn).asString();
  }

  static WalPoint readFrom(DataInputStream in) throws IOException {
    return new WalPoint(
        in.readUTF(), in.readInt(), in.readLong(), Instant.ofEpochMilli(in.readLong()));
  }

  @Override
  public void writeTo(DataOutputStream out) throws IOException {
    out.writeUTF(database);
    out.writeInt(timeline);
    out.writeLong(place);
    out.writeLong(time.toEpochMilli());
  }

  @Override
  public boolean includes(WalPoint other) {
    return place >= other.place;
  }

  WalPoint at(long lsn, Instant otherTime) {
    return new WalPoint(database, timeline, lsn, otherTime);
  }

  @Override
  public String toString() {
    return text(place);
  }
}
