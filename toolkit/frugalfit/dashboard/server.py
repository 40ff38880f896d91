"""Serving the dashboard."""

import socket

import panel as pn

from frugalfit.dashboard.explorer import Explorer
from frugalfit.errors import InputError
from frugalfit.studies.study import Study


def serve(
    study: Study | None = None, address: str = "127.0.0.1", port: int = 5006, show: bool = True
) -> None:
    """Give each browser tab its own explorer, until Ctrl-C. By default only this computer can
    connect. `show` opens a browser."""
    try:
        port = port or _free_port(address)
        server = pn.serve(
            lambda: Explorer(study),
            address=address,
            port=port,
            websocket_origin=[f"{host}:{port}" for host in _host_names(address)],
            title="frugalfit",
            show=show,
            start=False,
        )
    except OSError as error:
        raise InputError(
            f"The dashboard cannot listen on {address}, port {port}: {error.strerror}. Choose "
            "another port or address."
        ) from None
    server.run_until_shutdown()


def _free_port(address: str) -> int:
    with socket.create_server((address, 0)) as probe:
        return int(probe.getsockname()[1])


def _host_names(address: str) -> set[str]:
    """What a browser may call this server. Pages from any other origin are refused."""
    names = {address, "localhost", "127.0.0.1"}
    if address not in ("localhost", "127.0.0.1"):
        names |= {socket.gethostname().lower(), socket.getfqdn().lower()}
    return names
