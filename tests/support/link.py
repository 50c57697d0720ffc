"""A TCP link to one port on loopback, which a test can cut or tamper with."""

import contextlib
import socket
import threading


class Tap:
    """Sees one connection's bytes as they pass. To break the connection, it raises OSError."""

    def request(self, data, server):
        server.sendall(data)

    def reply(self, data, client):
        client.sendall(data)


class Link:
    """Clients connect to `port`. `new_tap()` is called for each connection."""

    def __init__(self, target_port, new_tap=Tap):
        self.target_port = target_port
        self.new_tap = new_tap
        self.is_whole = threading.Event()
        self.is_whole.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]

    def cut(self):
        """Nothing passes, and neither end is told."""
        self.is_whole.clear()

    def mend(self):
        self.is_whole.set()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.relay, args=(client,), daemon=True).start()

    def relay(self, client):
        target = ("127.0.0.1", self.target_port)
        with contextlib.suppress(OSError), client, socket.create_connection(target) as server:
            tap = self.new_tap()
            replies = threading.Thread(
                target=self.pump, args=(server, client, tap.reply), daemon=True
            )
            replies.start()
            self.pump(client, server, tap.request)
            replies.join()

    def pump(self, source, sink, pass_on):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.is_whole.wait()
                pass_on(data, sink)
        self.is_whole.wait()
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self.accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.mend()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
