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
 * @param last proves that a server's log is still the one that was read
 */
public record WalPoint(String database, int timeline, long place, Instant time, Commit last)
    implements LogPoint<WalPoint> {
  /**
   * The last transaction that the slot sent before a point.
   *
   * @param micros when it committed; 0 if all that is known is that none came from this place on
   */
  public record Commit(long place, long micros) {}

  /** Makes a point that no stream has led to. */
  public WalPoint(String database, int timeline, long place, Instant time) {
    this(database, timeline, place, time, new Commit(place, 0));
  }

  /** Reads a place as the server spells it. */
  public static long parse(String lsn) {
    return LogSequenceNumber.valueOf(lsn).asLong();
  }

  static String text(long lsn) {
    return LogSequenceNumber.valueOf(lsn).asString();
  }

  static WalPoint readFrom(DataInputStream in, int version) throws IOException {
    WalPoint point =
        new WalPoint(
            in.readUTF(), in.readInt(), in.readLong(), Instant.ofEpochMilli(in.readLong()));
    return version == 1 ? point : point.after(new Commit(in.readLong(), in.readLong()));
  }

  @Override
  public void writeTo(DataOutputStream out) throws IOException {
    out.writeUTF(database);
    out.writeInt(timeline);
    out.writeLong(place);
    out.writeLong(time.toEpochMilli());
    out.writeLong(last.place);
    out.writeLong(last.micros);
  }

  @Override
  public boolean includes(WalPoint other) {
    return place >= other.place;
  }

  WalPoint at(long lsn, Instant otherTime) {
    return new WalPoint(database, timeline, lsn, otherTime);
  }

  WalPoint after(Commit commit) {
    return new WalPoint(database, timeline, place, time, commit);
  }

  @Override
  public String toString() {
    return text(place);
  }
}
