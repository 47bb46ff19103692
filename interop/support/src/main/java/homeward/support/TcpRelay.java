package homeward.support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** Stands between clients and a broker, as a network that can fail. */
public final class TcpRelay implements AutoCloseable {
    private static final String HOST = "127.0.0.1";

    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getByName(HOST));
    private final List<Socket> sockets = new ArrayList<>();
    private final int brokerPort;
    private boolean isCut;
    private volatile boolean isFrozen;

    TcpRelay(int brokerPort) throws IOException {
        this.brokerPort = brokerPort;
        Background.run(() -> {
            while (true) relay(server.accept());
        });
    }

    public String url() {
        return "amqp://" + HOST + ":" + server.getLocalPort();
    }

    /** Drops every connection, and new ones until it is mended. */
    public synchronized void cut() throws IOException {
        isCut = true;
        for (var socket : sockets) socket.close();
        sockets.clear();
    }

    /** From now on nothing gets through, not even the end of a connection, and neither side is told. */
    public void freeze() {
        isFrozen = true;
    }

    public synchronized void mend() {
        isCut = false;
    }

    @Override
    public void close() throws IOException {
        server.close();
        cut();
    }

    private synchronized void relay(Socket client) throws IOException {
        if (isCut) {
            client.close();
            return;
        }
        var broker = new Socket(HOST, brokerPort);
        sockets.addAll(List.of(client, broker));
        Background.run(() -> copy(client, broker));
        Background.run(() -> copy(broker, client));
    }

    private Void copy(Socket from, Socket to) throws IOException {
        try {
            to.setTcpNoDelay(true);
            var bytes = new byte[16_384];
            for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
                if (!isFrozen) to.getOutputStream().write(bytes, 0, count);
            }
            return null;
        } finally {
            from.close();
            if (!isFrozen) to.close();
        }
    }
}
