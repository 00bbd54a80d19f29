"""A TCP relay on loopback, which counts the bytes that pass."""

import contextlib
import socket
import threading
from collections.abc import Callable
from typing import Self


class Relay:
    """A context manager. `on_reply` runs before each piece from the server is passed on."""

    def __init__(self, address: str, on_reply: Callable[[], object] = lambda: None) -> None:
        host, _, port = address.rpartition(":")
        self._server, self._on_reply = (host, int(port)), on_reply
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.sizes: list[int] = []
        self.connections = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._server)
                self.connections += 1
                for ends in ((client, server, lambda: None), (server, client, self._on_reply)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(
        self, source: socket.socket, sink: socket.socket, before: Callable[[], object]
    ) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), source:
            while piece := source.recv(1 << 20):
                self.sizes.append(len(piece))
                before()
                sink.sendall(piece)
            sink.shutdown(socket.SHUT_WR)
