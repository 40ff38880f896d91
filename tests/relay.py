"""A TCP relay between two loopback ports, which a test can cut."""

import socket
import threading
from contextlib import suppress


class Relay:
    """Listens on `port`, and passes each connection on to `target`."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.target = None
        self._is_up = True
        self._sockets = []
        self._silent = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Close every connection, and refuse new ones."""
        self._is_up = False
        for end in self._sockets:
            _close(end)

    def silence(self):
        """Drop whatever the present connections carry, and tell neither end, as sleep does."""
        self._is_up = False
        self._silent.update(self._sockets)

    def mend(self):
        self._is_up = True

    def close(self):
        self.cut()
        _close(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, client):
        try:
            if not self._is_up:
                raise ConnectionError
            server = socket.create_connection(("127.0.0.1", self.target))
        except OSError:
            _close(client)
            return
        self._sockets += [client, server]
        for ends in [(client, server), (server, client)]:
            threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**16):
                if source not in self._silent:
                    sink.sendall(data)
        if source not in self._silent:
            _close(sink)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
