package dev.outfall.mysql.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.outfall.api.ErrorCode;
import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Sql;
import dev.outfall.jdbc.log.Logs;
import dev.outfall.mysql.client.MysqlErrors;
import dev.outfall.mysql.client.MysqlSession;
import dev.outfall.mysql.client.Packet;
import dev.outfall.mysql.client.Server;
import dev.outfall.mysql.client.Wire;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.zip.CRC32;

/** The events of the log from some point on, as a replica gets them, each checked by its CRC. */
final class BinlogStream implements AutoCloseable {
  static final int FIRST_EVENT = 4;
  private static final int DUMP = 0x12;
  private static final int DUMP_BY_GTID = 0x1e;
  private static final int THROUGH_GTID = 4;
  private static final int CANNOT_READ_LOG = 1236;
  // An idle server speaks this often, so that an epoch can end and a stop is noticed.
  private static final long HEARTBEAT_NANOS = 50_000_000;
  private static final int SILENCE_MILLIS = 300_000;

  private final MysqlSession session;
  private final Wire wire;
  private final CRC32 crc = new CRC32();
  private boolean checksums;

  private BinlogStream(MysqlSession session) {
    this.session = session;
    wire = new Wire(session);
  }

  static BinlogStream from(Server server, BinlogPoint point) {
    MysqlSession session = server.connect(Map.of("socketTimeout", "" + SILENCE_MILLIS));
    session.execute(
        ("SET @master_binlog_checksum = @@global.binlog_checksum, @mariadb_slave_capability = 4,"
                + " @source_binlog_checksum = @@global.binlog_checksum,"
                + " @master_heartbeat_period = %1$s, @source_heartbeat_period = %1$s")
            .formatted(HEARTBEAT_NANOS));
    BinlogStream stream = new BinlogStream(session);
    stream.checksums = session.first("SELECT @master_binlog_checksum").equals(Optional.of("CRC32"));
    stream.request(point);
    return stream;
  }

  /** Reads up to the head of the first file, and returns when that file was begun. */
  long awaitFormat() {
    BinlogEvent event = next();
    while (event.type() != BinlogEvent.FORMAT) {
      event = next();
    }
    return event.seconds();
  }

  BinlogEvent next() {
    byte[] packet;
    try {
      packet = wire.next();
    } catch (OutfallException e) {
      if (MysqlErrors.number(e) != CANNOT_READ_LOG) {
        throw e;
      }
      throw Logs.broken(
          "the log past the checkpoint was purged, or cannot be read (" + e.reason() + ")");
    }
    if ((packet[0] & 0xff) == Wire.END) {
      throw new OutfallException(ErrorCode.UNAVAILABLE, "the server has stopped sending its log");
    }
    int end = packet.length - Integer.BYTES;
    boolean format = BinlogEvent.typeOf(packet) == BinlogEvent.FORMAT;
    if (format) {
      // It has room for a CRC either way, and the server alters it on its way without mending that.
      checksums = packet[end - 1] == 1;
    } else if (checksums) {
      crc.reset();
      crc.update(packet, 1, end - 1);
      if (crc.getValue() != new Packet(packet).skip(end).unsigned(Integer.BYTES)) {
        throw new OutfallException(ErrorCode.INTEGRITY, "an event of the log fails its checksum")
            .hint("Check the server's disk, and the file with mysqlbinlog.");
      }
    }
    return BinlogEvent.read(new Packet(packet, 1, checksums ? end : packet.length));
  }

  @Override
  public void close() {
    wire.hangUp();
    session.close();
  }

  private void request(BinlogPoint point) {
    // The server drops a reader whose number another one takes.
    int reader = ThreadLocalRandom.current().nextInt(1 << 30, Integer.MAX_VALUE);
    Gtids gtids = point.gtids().orElse(null);
    if (gtids != null && !session.mariadb()) {
      byte[] set = gtids.encoded();
      ByteBuffer request =
          Wire.buffer(22 + set.length).putShort((short) THROUGH_GTID).putInt(reader);
      wire.send(DUMP_BY_GTID, request.putInt(0).putLong(FIRST_EVENT).putInt(set.length).put(set));
      return;
    } else if (gtids != null) {
      session.execute("SET @slave_connect_state = " + Sql.literal(gtids.toString()));
    }
    byte[] file = gtids != null ? new byte[0] : point.file().getBytes(UTF_8);
    ByteBuffer request = Wire.buffer(10 + file.length);
    request.putInt(gtids != null ? FIRST_EVENT : (int) point.offset()).putShort((short) 0);
    wire.send(DUMP, request.putInt(reader).put(file));
  }
}
