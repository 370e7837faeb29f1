package dev.outfall.postgres.client;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Properties;
import javax.net.SocketFactory;

/** Lets pgjdbc reach a Unix socket. It is public only because the driver loads it by name. */
public final class UnixSocketFactory extends SocketFactory {
  static final String PATH = "outfall.socket";

  private final Path path;

  public UnixSocketFactory(Properties properties) {
    path = Path.of(properties.getProperty(PATH));
  }

  @Override
  public Socket createSocket() throws IOException {
    return new ChannelSocket(SocketChannel.open(UnixDomainSocketAddress.of(path)));
  }

  @Override
  public Socket createSocket(String host, int port) throws IOException {
    return createSocket();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort)
      throws IOException {
    return createSocket();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) throws IOException {
    return createSocket();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort)
      throws IOException {
    return createSocket();
  }

  /** The part of a Socket that the driver uses. TCP's options go to a socket that is never used. */
  private static final class ChannelSocket extends Socket {
    // The JDK copies each heap buffer into a direct one of its size, and keeps that.
    private static final int MOST_AT_ONCE = 256 << 10;

    private final SocketChannel channel;
    private final Selector selector = Selector.open();
    private final SelectionKey key;

    ChannelSocket(SocketChannel channel) throws IOException {
      this.channel = channel;
      key = channel.configureBlocking(false).register(selector, 0);
    }

    @Override
    public void connect(SocketAddress ignored, int timeout) {}

    @Override
    public boolean isConnected() {
      return true;
    }

    @Override
    public InputStream getInputStream() {
      return new InputStream() {
        @Override
        public int read() throws IOException {
          byte[] one = new byte[1];
          return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
          ByteBuffer buffer = ByteBuffer.wrap(bytes, offset, Math.min(length, MOST_AT_ONCE));
          int read = channel.read(buffer);
          while (read == 0 && length > 0) {
            await(SelectionKey.OP_READ, getSoTimeout());
            read = channel.read(buffer);
          }
          return read;
        }
      };
    }

    @Override
    public OutputStream getOutputStream() {
      return new OutputStream() {
        @Override
        public void write(int one) throws IOException {
          write(new byte[] {(byte) one}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
          for (int done = 0; done < length; ) {
            int next = Math.min(length - done, MOST_AT_ONCE);
            int written = channel.write(ByteBuffer.wrap(bytes, offset + done, next));
            if (written == 0) {
              await(SelectionKey.OP_WRITE, 0);
            }
            done += written;
          }
        }
      };
    }

    @Override
    public synchronized void close() throws IOException {
      selector.close();
      channel.close();
      super.close();
    }

    private void await(int operation, int millis) throws IOException {
      try {
        key.interestOps(operation);
        int ready = selector.select(unused -> {}, millis);
        if (Thread.currentThread().isInterrupted()) {
          throw new InterruptedIOException();
        }
        if (ready == 0 && millis > 0) {
          throw new SocketTimeoutException();
        }
      } catch (ClosedSelectorException | java.nio.channels.CancelledKeyException e) {
        throw new IOException("The socket is closed", e);
      }
    }
  }
}
