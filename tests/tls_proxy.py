"""An HTTPS proxy on loopback, which forwards requests and websockets as nginx does."""

import asyncio
import re
import shutil
import ssl
import subprocess
import threading
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial

import pytest

from browsing import PATIENCE_SECONDS


def _certified(folder):
    if not shutil.which("openssl"):
        pytest.skip("No openssl, to make a certificate.")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
        "-subj /CN=proxy -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


async def _forward(routes, port, reader, writer):
    """Pass on one request, without its sub-path and with a Host as if sent over IPv6."""
    with suppress(OSError, asyncio.IncompleteReadError), closing(writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
        method, rest = head.split(" ", 1)
        host = re.search(r"(?im)^host: (\S+)", head)[1]
        if host not in routes or not rest.startswith(routes[host]):
            writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
            return
        head = f"{method} /{rest.removeprefix(routes[host])}"
        head = re.sub(r"(?im)^host: \S+", f"Host: [::1]:{port}", head)
        head = re.sub(r"(?im)^connection: keep-alive", "Connection: close", head)
        replies, server = await asyncio.open_connection("127.0.0.1", port)
        server.write(head.encode("latin-1"))
        await asyncio.gather(_copy(reader, server), _copy(replies, writer))


@contextmanager
def tls_proxy(routes, port, folder):
    """Serve the local `port` under the path that `routes` gives each host. Yields its own port."""
    context = _certified(folder)
    started = Future()

    async def run():
        forward = partial(_forward, routes, port)
        server = await asyncio.start_server(forward, "127.0.0.1", 0, ssl=context)
        stop = Future()
        started.set_result((server.sockets[0].getsockname()[1], stop))
        await asyncio.wrap_future(stop)
        server.close()

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    own_port, stop = started.result(PATIENCE_SECONDS)
    try:
        yield own_port
    finally:
        stop.set_result(None)
        thread.join()
