package dev.outfall.mysql.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.outfall.api.OutfallException;
import dev.outfall.jdbc.Session;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.sql.SQLException;
import java.sql.SQLNonTransientConnectionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.mariadb.jdbc.Statement;
import org.mariadb.jdbc.client.Completion;
import org.mariadb.jdbc.client.Context;
import org.mariadb.jdbc.client.socket.Reader;
import org.mariadb.jdbc.client.socket.Writer;
import org.mariadb.jdbc.client.util.ClosableLock;
import org.mariadb.jdbc.export.ExceptionFactory;
import org.mariadb.jdbc.message.ClientMessage;

/**
 * The packets of a session, beneath JDBC, which makes an object of each value and has no way to ask
 * for the log. The driver still connects, so both get its logins and its TLS.
 */
public final class Wire {
  public static final int END = 0xfe;
  private static final int ERROR = 0xff;
  private static final int QUERY = 3;

  public final Context context;
  private final Reader reader;
  private final Writer writer;

  /** Sends nothing, and keeps what the driver hands it to read an answer with. */
  private static final class Tap implements ClientMessage {
    @Nullable Reader reader;
    @Nullable Writer writer;

    @Override
    public int encode(Writer out, Context context) {
      return 1;
    }

    @Override
    public Completion readPacket(
        Statement statement,
        int fetchSize,
        long maxRows,
        int concurrency,
        int type,
        boolean closes,
        Reader in,
        Writer out,
        Context context,
        ExceptionFactory errors,
        ClosableLock lock,
        boolean traces,
        ClientMessage message,
        Consumer<String> redirect) {
      reader = in;
      writer = out;
      return new Completion() {};
    }
  }

  public Wire(Session session) {
    Tap tap = new Tap();
    context =
        session.call(
            connection -> {
              org.mariadb.jdbc.Connection own =
                  connection.unwrap(org.mariadb.jdbc.Connection.class);
              own.getClient().execute(tap, false);
              return own.getContext();
            });
    reader = requireNonNull(tap.reader);
    writer = requireNonNull(tap.writer);
  }

  public static ByteBuffer buffer(int capacity) {
    return ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Takes a buffer that has just been filled. */
  public void send(int command, ByteBuffer arguments) {
    byte[] bytes = new byte[arguments.flip().remaining()];
    arguments.get(bytes);
    send(command, bytes);
  }

  public void send(int command, byte[] arguments) {
    try {
      writer.initPacket();
      writer.writeByte(command);
      writer.writeBytes(arguments);
      writer.flush();
    } catch (IOException e) {
      throw cutOff(e);
    }
  }

  /** Runs a statement that has no result, without the driver's knowing. */
  public void execute(String sql) {
    send(QUERY, sql.getBytes(UTF_8));
    next();
  }

  /** Returns the next packet, and throws if that is an error. */
  public byte[] next() {
    byte[] packet;
    try {
      packet = reader.readPacket(false);
    } catch (IOException e) {
      throw cutOff(e);
    }
    if ((packet[0] & 0xff) == ERROR) {
      Packet error = new Packet(packet).skip(1);
      int number = (int) error.unsigned(2);
      String state = error.skip(1).text(5);
      throw MysqlErrors.explain(new SQLException(error.text(error.end - error.at), state, number));
    }
    return packet;
  }

  /** Closes the socket in the middle of an answer, which the driver would read to its end. */
  public void hangUp() {
    try {
      reader.close();
    } catch (IOException e) {
      // It is closed either way.
    }
  }

  private static OutfallException cutOff(IOException cause) {
    return MysqlErrors.explain(
        new SQLNonTransientConnectionException(cause.getMessage(), "08000", cause));
  }
}
