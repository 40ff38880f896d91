"""Where the server listens, and the names by which browsers may reach it."""

import ipaddress
import socket
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from frugalfit.errors import InputError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = (80, 443)


def is_loopback(address: str) -> bool:
    """Whether only this computer can connect to a server at this address."""
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address.lower() == "localhost"


def local_url(address: str, port: int) -> str:
    """What to open in a browser on the server's own computer."""
    host = _host(address)
    return f"http://{'localhost' if host in ('', '0.0.0.0', '[::]') else host}:{port}"


def free_port(address: str) -> int:
    """A port that nothing listens on."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, 0), family=family) as probe:
        return int(probe.getsockname()[1])


def allowed_origins(address: str, port: int, more: Sequence[str]) -> set[str]:
    """What a browser may call this server, as Bokeh compares it. Other pages are refused."""
    names = {address, *_LOOPBACK}
    if not is_loopback(address):
        names |= {socket.gethostname(), socket.getfqdn()}
    allowed = {_origin(name, port) for name in names if name}
    for text in more:
        allowed |= _read_origin(text.strip(), port)
    return allowed


def _read_origin(text: str, own_port: int) -> set[str]:
    """The origins that a host, a host and port, or a URL stands for."""
    if text == "*":
        return {text}
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//{text}")
        if url.hostname and url.scheme in ("", "http", "https") and " " not in url.netloc:
            # A bare name may be a proxy's, or another name for this server.
            usual = _DEFAULT_PORTS if url.scheme else (*_DEFAULT_PORTS, own_port)
            return {_origin(url.hostname, port) for port in ([url.port] if url.port else usual)}
    raise InputError(
        f"The origin {text!r} is not an address. Give what browsers open, such as "
        "https://stats.example.org or 192.0.2.7:5006."
    )


def _origin(name: str, port: int) -> str:
    host = _host(name)
    if port not in _DEFAULT_PORTS:
        return f"{host}:{port}"
    # Browsers omit a default port. Bokeh then assumes 80 whatever the scheme, or none for IPv6.
    return host if ":" in host else f"{host}:80"


def _host(name: str) -> str:
    """A name or an IP address as a browser writes it."""
    if ":" in name:
        with suppress(ValueError):
            return f"[{ipaddress.IPv6Address(name)}]"
    return name.lower() if name.isascii() else name.encode("idna").decode()
