"""A loopback TCP proxy that can lose one reply, after the server has acted on the request."""

import socket
import threading
from contextlib import suppress

from stream_app.local.process import HOST


class Proxy:
    def __init__(self, server_port):
        self._server_port, self._listener = server_port, socket.create_server((HOST, 0))
        self.port = self._listener.getsockname()[1]
        self._needles = []
        self.lost = 0
        _spawn(self._accept)

    def lose_reply_to(self, needle):
        """The next request that holds these bytes is delivered, and its connection cut at the reply."""
        self._needles = [needle]

    def close(self):
        _cut(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                _spawn(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection((HOST, self._server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            doomed = threading.Event()
            _spawn(self._answer, server, client, doomed)
            try:
                while request := client.recv(1 << 20):
                    with suppress(IndexError):  # not armed, or another connection was first
                        if self._needles[0] in request and self._needles.pop():
                            doomed.set()
                    server.sendall(request)
            finally:
                _cut(server)

    def _answer(self, server, client, doomed):
        with suppress(OSError):
            while reply := server.recv(1 << 20):
                if doomed.is_set():
                    self.lost += 1
                    break
                client.sendall(reply)
        _cut(client)


def _spawn(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def _cut(connection):
    """Unlike `close` alone, this wakes a thread that waits on the socket."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
