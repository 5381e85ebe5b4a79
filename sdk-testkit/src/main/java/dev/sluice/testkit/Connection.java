package dev.sluice.testkit;

import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.util.Objects;
import javax.net.ServerSocketFactory;

/**
 * A client's socket, on which every failure looks like a clean end: MockWebServer forgets a socket
 * only when it ends cleanly, so anything else would pile up over a long run.
 */
final class Connection extends Socket {
  private static final ThreadLocal<Connection> CURRENT = new ThreadLocal<>();

  /** The connection that this server thread serves. */
  static Connection current() {
    return Objects.requireNonNull(CURRENT.get());
  }

  /** Whether the client has gone. Only valid while it is waiting for a reply. */
  boolean hungUp() {
    try {
      setSoTimeout(1);
      try {
        return super.getInputStream().read() < 0;
      } finally {
        setSoTimeout(0);
      }
    } catch (IOException e) {
      return !(e instanceof SocketTimeoutException);
    }
  }

  void drop() {
    try {
      close();
    } catch (IOException e) {
      // Closed is what was wanted.
    }
  }

  @Override
  public InputStream getInputStream() throws IOException {
    return new FilterInputStream(super.getInputStream()) {
      @Override
      public int read(byte[] bytes, int offset, int length) {
        CURRENT.set(Connection.this);
        try {
          return in.read(bytes, offset, length);
        } catch (IOException e) {
          return -1;
        }
      }
    };
  }

  @Override
  public OutputStream getOutputStream() throws IOException {
    return new FilterOutputStream(super.getOutputStream()) {
      @Override
      public void write(byte[] bytes, int offset, int length) {
        try {
          out.write(bytes, offset, length);
        } catch (IOException e) {
          drop();
        }
      }
    };
  }

  /** Accepts {@link Connection}s, without Nagle's delay and with room for a burst. */
  static final class Factory extends ServerSocketFactory {
    @Override
    public ServerSocket createServerSocket() throws IOException {
      return new ServerSocket() {
        @Override
        public void bind(SocketAddress address, int backlog) throws IOException {
          super.bind(address, 4096);
        }

        @Override
        public Socket accept() throws IOException {
          Connection connection = new Connection();
          implAccept(connection);
          connection.setTcpNoDelay(true);
          return connection;
        }
      };
    }

    @Override
    public ServerSocket createServerSocket(int port) {
      throw new UnsupportedOperationException();
    }

    @Override
    public ServerSocket createServerSocket(int port, int backlog) {
      throw new UnsupportedOperationException();
    }

    @Override
    public ServerSocket createServerSocket(int port, int backlog, InetAddress address) {
      throw new UnsupportedOperationException();
    }
  }
}
